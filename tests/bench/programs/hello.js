// Hello from Node's own HTTP server.
const http = require("node:http");

const headers = ["Content-Type", "text/plain", "Content-Length", "13"];
const server = http.createServer({ keepAliveTimeout: 0 }, (request, response) => {
  response.writeHead(200, headers);
  response.end("Hello, World!");
});
server.listen({ host: "127.0.0.1", port: Number(process.env.PORT), backlog: 4096 });
