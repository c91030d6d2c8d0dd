"""A FastAPI application that answers with a row of PostgreSQL, which $PGHOST names."""

import contextlib

import asyncpg
from fastapi import FastAPI


async def keep(connection):
    """The queries leave nothing on a connection, so none is reset between them."""


@contextlib.asynccontextmanager
async def lifespan(app):
    async with asyncpg.create_pool(user="bench", database="postgres", reset=keep) as pool:
        await pool.execute(
            "create table greetings as select id, 'Hello, World!' as message"
            " from generate_series(1, 10000) as id; alter table greetings add primary key (id)"
        )
        app.state.pool = pool
        yield


app = FastAPI(lifespan=lifespan)


@app.get("/greetings/{number}")
async def greeting(number: int):
    query = "select id, message from greetings where id = $1"
    return dict(await app.state.pool.fetchrow(query, number))
