//! Sends each message back until "last", and writes a byte to each descriptor that it gets.

use sixphase::process::Channel;

fn main() -> sixphase::Result<()> {
    sixphase::block_on(async {
        let parent = Channel::parent()?;
        while let Some((message, fd)) = parent.recv_with_fd().await? {
            if message == "last".into() {
                break;
            }
            if let Some(fd) = fd {
                sixphase::Stream::open(fd)?.send("x").await?;
            }
            parent.send(message).await?;
        }
        parent.end().await
    })?
}
