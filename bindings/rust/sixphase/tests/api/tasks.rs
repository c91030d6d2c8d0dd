//! The loop, its tasks and its handles.

use std::cell::Cell;
use std::future::{pending, poll_fn};
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::task::Poll;
use std::thread;

use sixphase::{Code, Error, Handle, Loop, Phase, Watcher, current, spawn_local, time};

use crate::support::*;

#[test]
fn block_on_may_borrow_and_leaves_other_tasks_for_the_next_run() -> Outcome {
    let (event_loop, mut count) = (Loop::new()?, 0);
    let (sender, receiver) = tokio::sync::oneshot::channel();
    let task = event_loop.spawn_local(receiver);
    event_loop.block_on(async { time::sleep(MOMENT).await.map(|()| count += 1) })??;
    assert!(event_loop.is_alive());
    sender.send(count).unwrap();
    assert_eq!(event_loop.block_on(task)???, 1);
    assert!(!event_loop.is_alive());
    Ok(())
}

#[test]
fn a_woken_task_runs_before_the_next_callback() -> Outcome {
    let (event_loop, trace) = (Loop::new()?, Trace::default());
    let ((sender, receiver), woken) = (tokio::sync::oneshot::channel(), trace.adder("task"));
    event_loop.spawn_local(async move { receiver.await.map(|()| woken()) });
    event_loop.set_immediate(move || sender.send(()).unwrap())?;
    event_loop.set_immediate(trace.adder("immediate"))?;
    event_loop.set_prepare(trace.adder("prepare"))?;
    event_loop.set_timeout_at(time::now(), trace.adder("timer"))?;
    event_loop.run()?;
    assert_eq!(trace.text(), "timer prepare task immediate");
    Ok(())
}

#[test]
fn a_task_that_always_wakes_itself_starves_no_timer() {
    run(async {
        spawn_local(poll_fn(|context| {
            context.waker().wake_by_ref();
            Poll::<()>::Pending
        }));
        let deadline = time::now() + MOMENT;
        time::sleep_until(deadline).await?;
        assert!(time::now() >= deadline);
        Ok(())
    });
}

#[test]
fn a_tasks_panic_or_abort_is_its_handles_error() {
    run(async {
        let error = spawn_local(async { resume_unwind(Box::new("boom")) }).await.unwrap_err();
        assert_eq!((error.code(), &*error.to_string()), (Code::ECALLBACK, "panicked: boom"));
        let task = spawn_local(pending::<()>());
        time::yield_now().await?;
        task.abort();
        assert_eq!(code(task.await), Code::ECANCELED);
        Ok(())
    });
}

#[test]
fn a_failed_callback_ends_the_run_and_the_next_goes_on() -> Outcome {
    let (event_loop, trace) = (Loop::new()?, Trace::default());
    event_loop.set_immediate(|| Err(Error::new(Code::EIO, "mine")))?;
    event_loop.set_immediate(|| -> () { resume_unwind(Box::new(7)) })?;
    event_loop.set_immediate(trace.adder("last"))?;
    let error = event_loop.run().unwrap_err();
    assert_eq!((error.code(), &*error.to_string()), (Code::EIO, "mine"));
    let payload = catch_unwind(AssertUnwindSafe(|| event_loop.run())).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&7));
    event_loop.run()?;
    assert_eq!(trace.text(), "last");
    Ok(())
}

#[test]
fn an_error_listener_gets_each_failure() -> Outcome {
    let (event_loop, trace) = (Loop::new()?, Trace::default());
    let seen = trace.clone();
    event_loop.on_error(move |error| seen.add(error))?;
    event_loop.next_tick(|| Err("first"))?;
    event_loop.set_immediate(|| -> () { resume_unwind(Box::new("second")) })?;
    event_loop.run()?;
    assert_eq!(trace.text(), "first panicked: second");
    Ok(())
}

#[test]
fn misuse_of_a_run_is_an_error() -> Outcome {
    let event_loop = Loop::new()?;
    event_loop.block_on(async {
        assert_eq!(code(event_loop.run()), Code::EBUSY);
        assert_eq!(code(event_loop.block_on(async {})), Code::EBUSY);
        assert_eq!(code(event_loop.handle().spawn(|| async {}).wait()), Code::EBUSY);
        sixphase::block_on(time::sleep(MOMENT))??;
        time::sleep(MOMENT).await
    })??;
    event_loop.set_immediate(|| current().map(|local| local.stop()))?;
    assert_eq!(code(event_loop.block_on(pending::<()>())), Code::ECANCELED);
    event_loop.run()?;
    assert_eq!(code(current()), Code::ESTATE);
    assert_eq!(code(sixphase::Stream::pair()), Code::ESTATE);
    Ok(())
}

#[test]
fn each_threads_posts_keep_their_order() -> Outcome {
    fn shared<T: Send + Sync>() {}
    shared::<(Handle, Error, sixphase::Buffer, sixphase::pool::Pool, sixphase::Reply<()>)>();
    thread_local!(static NEXT: [Cell<u32>; 4] = Default::default());
    let event_loop = Loop::new()?;
    let (handle, hold) = (event_loop.handle(), event_loop.hold()?);
    let post = |sender: usize| {
        for number in 0..500 {
            let check =
                move || NEXT.with(|next| assert_eq!(next[sender].replace(number + 1), number));
            handle.post(check).unwrap();
        }
        handle.spawn(|| async { current().unwrap().phase() }).wait().unwrap()
    };
    thread::scope(|scope| {
        let senders = [0, 1, 2, 3].map(|sender| scope.spawn(move || post(sender)));
        scope.spawn(|| {
            let phases = senders.map(|sender| sender.join().unwrap());
            handle.stop();
            assert_eq!(phases, [Some(Phase::Poll); 4]);
        });
        event_loop.run()
    })?;
    NEXT.with(|next| assert!(next.iter().all(|next| next.get() == 500)));
    drop(hold);
    event_loop.run()?;
    Ok(())
}

#[test]
fn wakes_from_another_thread_are_never_lost() {
    run(async {
        let (sender, mut receiver) = tokio::sync::mpsc::channel(1);
        let thread =
            thread::spawn(move || (0..2000).for_each(|n| sender.blocking_send(n).unwrap()));
        for number in 0..2000 {
            assert_eq!(receiver.recv().await, Some(number));
        }
        thread.join().unwrap();
        Ok(())
    });
}

#[test]
fn a_split_computation_lets_other_callbacks_in() -> Outcome {
    let (event_loop, done) = (Loop::new()?, Rc::new(Cell::new(false)));
    let (setter, trace) = (done.clone(), Trace::default());
    let finish = trace.adder("finished");
    event_loop.split(MOMENT, move || match done.get() {
        true => {
            finish();
            ControlFlow::Break(())
        }
        false => ControlFlow::Continue(()),
    })?;
    event_loop.set_timeout(MOMENT * 3, move || setter.set(true))?;
    event_loop.run()?;
    assert_eq!(trace.text(), "finished");
    Ok(())
}

#[test]
fn one_loop_can_drive_another_through_its_descriptor() -> Outcome {
    let (inner, trace) = (Loop::new()?, Trace::default());
    let timer = inner.set_timeout(NEVER, || ())?;
    assert!(inner.run_nowait()?);
    assert!(inner.timeout()? > Some(NEVER / 2));
    assert!(timer.has_ref() && timer.cancel() && !timer.cancel());
    assert_eq!(inner.timeout()?, None);
    let seen = trace.clone();
    let job = inner.spawn_local(async move { seen.add(sixphase::pool::run(|| 1).await.unwrap()) });
    run(async {
        let watcher = Watcher::new(inner.fd()?)?;
        while inner.run_nowait()? {
            _ = time::timeout(inner.timeout()?.unwrap_or(NEVER), watcher.readable()).await;
        }
        Ok(job.await?)
    });
    assert_eq!(trace.text(), "1");
    Ok(())
}
