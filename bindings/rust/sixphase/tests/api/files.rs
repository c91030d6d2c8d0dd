//! The file system.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;

use sixphase::fs::{self, ChangeKind, File, FileType, OpenOptions, Watch, WriteMode};
use sixphase::{Code, zlib};

use crate::support::*;

#[test]
fn whole_files_and_folders() {
    run(async {
        let folder = Folder::new();
        let (inner, name) = (folder.0.join("a/b"), OsStr::from_bytes(b"not \xff utf-8"));
        let (path, copy) = (inner.join(name), inner.join("copy"));
        fs::create_dir_all(&inner).await?;
        assert_eq!(code(fs::create_dir(&inner).await), Code::EEXIST);
        fs::write_with(&path, "one", WriteMode::Atomic, 0o600).await?;
        fs::write_blocking(&path, "two", WriteMode::Append, 0o666)?;
        fs::copy(&path, inner.join("new"), WriteMode::Exclusive).await?;
        fs::rename(inner.join("new"), &copy).await?;
        assert_eq!(fs::read_to_string(&copy).await?, "onetwo");
        assert_eq!(fs::read_blocking(&copy, 6)?, "onetwo");
        assert_eq!(code(fs::read_limited(&copy, 5).await), Code::EFBIG);
        std::os::unix::fs::symlink(&path, inner.join("link"))?;
        let (ours, theirs) = (fs::metadata(inner.join("link")).await?, std::fs::metadata(&path)?);
        assert_eq!((ours.size, ours.mode & 0o777, ours.inode), (6, 0o600, theirs.ino()));
        assert_eq!(ours.modified, theirs.modified()?);
        assert_eq!(fs::symlink_metadata(inner.join("link")).await?.file_type, FileType::Link);
        let names: Vec<_> =
            fs::read_dir(&inner).await?.into_iter().map(|entry| entry.name).collect();
        assert_eq!(names, ["copy".as_ref(), "link".as_ref(), name]);
        assert_eq!(code(fs::remove(&inner).await), Code::ENOTEMPTY);
        fs::remove_all(&inner).await?;
        for error in [fs::read(&copy).await.unwrap_err(), fs::read_blocking(&copy, 1).unwrap_err()]
        {
            assert_eq!((error.code(), error.subject()), (Code::ENOENT, copy.display().to_string()));
        }
        assert_eq!(code(fs::read("a\0b").await), Code::EINVAL);
        Ok(())
    });
}

#[test]
fn an_open_file() {
    run(async {
        let folder = Folder::new();
        let options =
            OpenOptions { read: true, write: true, exclusive: true, ..Default::default() };
        let file = File::open_with(folder.0.join("file"), options).await?;
        file.write("hello world").await?;
        file.write_at("W", 6).await?;
        file.set_len(9).await?;
        file.sync().await?;
        assert_eq!(file.read_at(100, 4).await?, "o Wor");
        assert_eq!(file.read(100).await?, "");
        assert_eq!(file.metadata().await?.size, 9);
        assert_eq!(code(file.write_at("x", u64::MAX).await), Code::ERANGE);
        file.close().await?;
        assert_eq!(code(File::open_with(folder.0.join("file"), options).await), Code::EEXIST);
        Ok(())
    });
}

#[test]
fn a_file_is_piped_through_gzip_into_another() {
    run(async {
        let (folder, data) = (Folder::new(), pattern(300_000));
        let (plain, packed) = (folder.0.join("plain"), folder.0.join("packed"));
        fs::write(&plain, data.clone()).await?;
        let (source, sink) = (
            fs::read_stream(&plain, 10, None)?,
            fs::write_stream(&packed, WriteMode::Atomic, 0o666)?,
        );
        let packer = zlib::compress_stream(zlib::Format::Gzip, 1)?;
        futures_util::future::try_join(source.pipe_to(&packer), packer.pipe_to(&sink)).await?;
        assert!(zlib::gunzip(fs::read(&packed).await?).await? == &data[10..]);
        assert_eq!(
            code(fs::read_stream(folder.0.join("none"), 0, None)?.recv().await),
            Code::ENOENT
        );
        Ok(())
    });
}

#[test]
fn only_an_ended_atomic_stream_replaces_the_file() {
    run(async {
        let folder = Folder::new();
        let path = folder.0.join("file");
        let sink = fs::write_stream(&path, WriteMode::Atomic, 0o666)?;
        sink.send("old").await?;
        sink.end().await?;
        let (sink, trace) = (fs::write_stream(&path, WriteMode::Atomic, 0o666)?, Trace::default());
        let closed = trace.adder("closed");
        sink.on("close", move |_| closed())?;
        sink.queue(vec![0; 200_000])?;
        drop(sink);
        until(|| trace.text() == "closed").await;
        assert_eq!(fs::read(&path).await?, "old");
        Ok(())
    });
}

#[test]
fn a_watch_reports_changes_until_its_folder_is_gone() {
    run(async {
        let folder = Folder::new();
        assert_eq!(code(Watch::new(folder.0.join("no/such"), false).await), Code::ENOENT);
        let watch = Watch::new(&folder.0, true).await?;
        fs::write(folder.0.join("new"), "").await?;
        let change = watch.recv().await?.unwrap();
        assert_eq!((change.kind, change.name), (ChangeKind::Created, "new".into()));
        fs::remove_all(&folder.0).await?;
        let mut last = None;
        while let Some(change) = watch.recv().await? {
            last = Some(change.kind);
        }
        assert_eq!(last, Some(ChangeKind::Removed));
        Ok(())
    });
}
