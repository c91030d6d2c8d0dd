//! Children, channels and signals.

use std::io::Read;
use std::os::unix::net::UnixStream;
use std::path::Path;

use sixphase::process::{Channel, Command, ExitStatus, Stdio};
use sixphase::signal::{SIGTERM, SIGWINCH, Signal};
use sixphase::{Code, Message};

use crate::support::*;

#[test]
fn a_child_gets_its_input_folder_and_environment() {
    run(async {
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", r#"read -r line; echo "$line $PWD $A $B $HOME"; echo "$0" >&2; exit 3"#]);
        command
            .arg("$(text)")
            .current_dir("/")
            .env_clear()
            .env("A", "a")
            .env("B", "b")
            .env_remove("B");
        command.stdin(Stdio::Pipe).stdout(Stdio::Pipe).stderr(Stdio::Stdout);
        let child = command.spawn()?;
        child.stdin.as_ref().unwrap().send("in\n").await?;
        assert_eq!(child.wait().await?, ExitStatus { code: Some(3), signal: None });
        assert_eq!(read_to_end(child.stdout.as_ref().unwrap()).await?, b"in / a  \n$(text)\n");
        assert!(child.stderr.is_none() && child.channel.is_none());
        Ok(())
    });
}

#[test]
fn a_child_is_signalled_or_killed_by_a_drop() {
    run(async {
        let mut command = Command::new("sleep");
        let (first, second) = (command.arg("100").session().spawn()?, command.spawn()?);
        first.kill_group(SIGTERM)?;
        assert_eq!(first.wait().await?, ExitStatus { code: None, signal: Some(SIGTERM) });
        assert_eq!(code(first.kill(SIGTERM)), Code::ECLOSED);
        let entry = format!("/proc/{}", second.id());
        drop(second);
        until(|| !Path::new(&entry).exists()).await;
        Ok(())
    });
}

#[test]
fn bad_commands_are_refused() {
    run(async {
        let error = Command::new("no-such-program").spawn().unwrap_err();
        assert_eq!(error.to_string(), "cannot run no-such-program: no such file or directory");
        assert_eq!(code(Command::new("true").arg("a\0").spawn()), Code::EINVAL);
        assert_eq!(code(Command::new("true").env("A=", "").spawn()), Code::EINVAL);
        assert_eq!(code(Channel::parent()), Code::ENOTCONN);
        Ok(())
    });
}

#[test]
fn messages_and_descriptors_cross_a_channel() {
    run(async {
        let child = Command::new(example("echo-child")).channel().spawn()?;
        let channel = child.channel.as_ref().unwrap();
        let items = vec![Message::Null, true.into(), (-1).into(), 0.5.into(), vec![0u8].into()];
        let message =
            Message::Map(vec![("é".into(), items.into()), (1.into(), Message::Map(vec![]))]);
        for message in [message, pattern(2 << 20).into()] {
            channel.send(message.clone()).await?;
            assert!(channel.recv().await? == Some(message));
        }
        let deep = (0..100).fold(Message::Null, |inner, _| vec![inner].into());
        assert_eq!(code(channel.send(deep).await), Code::EMSGSIZE);

        let (mut ours, theirs) = UnixStream::pair()?;
        channel.send_with_fd("through", theirs).await?;
        for number in 0..50 {
            channel.send(number).await?;
        }
        assert_eq!(channel.recv().await?, Some("through".into()));
        assert_eq!(ours.read(&mut [0; 8])?, 1);
        channel.send("last").await?;
        assert!(child.wait().await?.success());
        for number in 0..50 {
            assert_eq!(channel.recv().await?, Some(number.into()));
        }
        assert_eq!(channel.recv().await?, None);
        Ok(())
    });
}

#[test]
fn a_signal_arrives_as_an_event() {
    run(async {
        let signal = Signal::new(SIGWINCH)?;
        let script = format!("kill -{SIGWINCH} {}", std::process::id());
        Command::new("sh").args(["-c", &script]).spawn()?.wait().await?;
        signal.recv().await?;
        assert_eq!(code(Signal::new(sixphase::signal::SIGKILL)), Code::EINVAL);
        Ok(())
    });
}
