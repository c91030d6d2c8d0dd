"""Finding the application that MODULE:ATTRIBUTE names."""

import ast
import difflib
import importlib
import inspect
import os
import sys
from typing import Any

from sixphase.cli.output import StartError


class LoadError(StartError):
    """There is no application to serve."""


def split_call(name: str) -> tuple[str, tuple[list[Any], dict[str, Any]] | None]:
    """Parts "module:make(1, a=2)" into the name and the arguments. Raises ValueError."""
    before, bracket, rest = name.partition("(")
    if not bracket:
        return name, None
    try:
        call = ast.parse(f"f({rest}", mode="eval").body
    except SyntaxError:
        raise ValueError(name) from None
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        raise ValueError(name)
    keywords = {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
    return before, ([ast.literal_eval(each) for each in call.args], keywords)


def _from_its_own_frames(error: Exception) -> Exception:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith(
        (__name__, "importlib")
    ):
        frames = frames.tb_next
    return error.with_traceback(frames)


def find(name: str, folder: str) -> object:
    """Imports the module from `folder` or the usual places, and returns the attribute."""
    module, _, attributes = split_call(name)[0].partition(":")
    folder = os.path.abspath(folder)
    sys.path.insert(0, folder)
    try:
        found: object = importlib.import_module(module)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise LoadError(
                f"cannot import {module!r}: no such module in {folder} or on Python's path"
            ) from None
        raise LoadError(f"cannot import {module!r}") from _from_its_own_frames(error)
    owner = module
    for attribute in attributes.split("."):
        if not hasattr(found, attribute):
            similar = difflib.get_close_matches(attribute, dir(found), 1)
            hint = f" (did you mean {similar[0]!r}?)" if similar else ""
            raise LoadError(f"cannot load {name!r}: {owner!r} has no attribute {attribute!r}{hint}")
        found, owner = getattr(found, attribute), f"{owner}.{attribute}"
    return found


def _takes(function: Any, count: int) -> bool:
    try:
        inspect.signature(function, follow_wrapped=False).bind(*range(count))
    except TypeError:
        return False
    except ValueError:
        # One written in C may have no signature.
        pass
    return True


def _looks_like_wsgi(app: Any) -> bool:
    """A wrapper that takes any arguments is judged by what it says that it wraps."""
    if not callable(app) or not _takes(app, 2):
        return False
    inner = inspect.unwrap(app)
    functions = app, type(app).__call__, inner, type(inner).__call__
    if any(map(inspect.iscoroutinefunction, functions)):
        return False
    return not _takes(app, 3) or _takes(inner, 2)


def _from_asgi_2(make: Any) -> Any:
    async def app(scope: Any, receive: Any, send: Any) -> None:
        await make(scope)(receive, send)

    return app


async def application(found: Any, name: str, is_factory: bool, interface: str) -> tuple[Any, bool]:
    """Calls a factory, and checks the outcome. Returns it, and whether it speaks WSGI."""
    _, call = split_call(name)
    args, keywords = call or ([], {})
    is_factory = is_factory or call is not None
    if is_factory:
        if not args and not keywords and not _takes(found, 0):
            raise LoadError(f"{name!r} is no factory: it cannot be called without arguments")
        try:
            found = found(*args, **keywords)
            if inspect.iscoroutine(found):
                found = await found
        except Exception as error:
            raise LoadError(f"the factory {name!r} failed") from _from_its_own_frames(error)
    is_wsgi = interface == "wsgi" or (interface == "auto" and _looks_like_wsgi(found))
    if interface != "asgi2" and _takes(found, 2 if is_wsgi else 3):
        return found, is_wsgi
    # One that needs no argument is more likely a factory.
    if _takes(found, 1) and (
        interface == "asgi2" or (interface == "auto" and not _takes(found, 0))
    ):
        return _from_asgi_2(found), False
    if not callable(found):
        why = f"{type(found).__name__} is not callable"
    elif _takes(found, 0) and not is_factory:
        why = "if it makes one, pass --factory"
    elif interface == "asgi2":
        why = "it does not take (scope)"
    elif is_wsgi:
        why = "it does not take (environ, start_response)"
    elif _takes(found, 2) and interface != "auto":
        why = "it takes two arguments, as a WSGI application does"
    else:
        why = "it does not take (scope, receive, send)"
    subject = f"what {name!r} returned" if is_factory else repr(name)
    kinds = {"auto": "an ASGI or WSGI", "wsgi": "a WSGI", "asgi2": "an ASGI 2"}
    kind = kinds.get(interface, "an ASGI 3")
    raise LoadError(f"{subject} is not {kind} application: {why}")
