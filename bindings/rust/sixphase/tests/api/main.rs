//! The public interface, used as a program would use it. One program, so that it links once.

mod support;

mod cluster;
mod emitter;
mod files;
mod http;
mod lifetimes;
mod operations;
mod processes;
mod sockets;
mod tasks;
mod tls;
mod tower;
mod watchdog;
mod websocket;
