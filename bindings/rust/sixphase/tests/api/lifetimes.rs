//! Whatever is dropped or closed in whichever order, each closure is dropped once and nothing crashes.

use std::any::Any;
use std::cell::RefCell;
use std::future::{pending, poll_fn};
use std::panic::resume_unwind;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;

use sixphase::health::{Monitor, Watchdog};
use sixphase::http::{Request, Server};
use sixphase::net::{Listener, UdpSocket};
use sixphase::{Code, Emitter, LocalHandle, Loop, Object, Stream, dns, fs, pool, time, zlib};

use crate::support::*;

/// Stores a closure that holds `token` in every place that takes one.
fn store_everywhere(local: &LocalHandle, token: &Arc<()>) -> Outcome {
    let closure = || {
        let token = token.clone();
        move || _ = &token
    };
    local.next_tick(closure())?;
    local.set_immediate(closure())?;
    local.set_prepare(closure())?;
    local.set_timeout(MOMENT, closure())?;
    local.set_timeout(NEVER, closure())?.cancel();
    local.set_timeout_mut(NEVER, closure())?.set_ref(false)?;
    local.set_interval(MOMENT, closure())?.set_ref(false)?;
    local.handle().post(closure())?;
    local.spawn_local(pool::run(closure()));
    let [listener, once, report, handler] = [(); 4].map(|()| closure());
    local.on("mine", move |_| listener())?;
    local.once("mine", move |_| once())?;
    let watchdog = local.enter(|| Watchdog::with(NEVER, move |_| report()))?;
    let server = local.enter(|| {
        Server::new(move |_| {
            handler();
            async {}
        })
    })?;
    local.on("mine", move |_| _ = (&watchdog, &server))?;
    Ok(())
}

#[test]
fn every_closure_is_dropped_once_whether_or_not_it_ran() -> Outcome {
    let runs: [fn(&Loop) -> _; 3] =
        [|_| Ok(()), |event_loop| event_loop.run_nowait().map(drop), Loop::run];
    for run in runs {
        let (event_loop, token) = (Loop::new()?, Arc::new(()));
        store_everywhere(&event_loop, &token)?;
        assert_eq!(Arc::strong_count(&token), 13);
        run(&event_loop)?;
        drop(event_loop);
        assert_eq!(Arc::strong_count(&token), 1);
    }
    Ok(())
}

#[test]
fn a_closed_loop_refuses_closures_and_drops_them() -> Outcome {
    let (event_loop, token) = (Loop::new()?, Arc::new(()));
    let (local, handle) = (event_loop.local_handle(), event_loop.handle());
    let (timer, hold) = (local.set_timeout(NEVER, || ())?, local.hold()?);
    let (left, right) = local.enter(Stream::pair)?;
    let task = local.spawn_local(pending::<()>());
    drop(event_loop);
    let [first, second, third] = [(); 3].map(|()| token.clone());
    assert_eq!(code(local.next_tick(move || drop(first))), Code::ECLOSED);
    assert_eq!(code(left.once("data", move |_| drop(second))), Code::ECLOSED);
    std::thread::spawn(move || {
        assert_eq!(code(handle.post(move || drop(third))), Code::ECLOSED);
        assert_eq!(code(handle.spawn(|| async {}).wait()), Code::ECLOSED);
        handle.stop();
    })
    .join()
    .unwrap();
    assert_eq!(Arc::strong_count(&token), 1);
    assert_eq!(code(timer.refresh()), Code::ESTALE);
    run(async {
        assert_eq!(code(task.await), Code::ECANCELED);
        assert_eq!(code(local.spawn_local(async {}).await), Code::ECANCELED);
        assert_eq!(code(left.send("x").await), Code::ECLOSED);
        assert_eq!(code(right.recv().await), Code::ECLOSED);
        Ok(())
    });
    drop(hold);
    Ok(())
}

#[test]
fn a_waker_outlives_its_loop() -> Outcome {
    let waker = sixphase::block_on(poll_fn(|context| Poll::Ready(context.waker().clone())))?;
    waker.wake_by_ref();
    std::thread::spawn(move || waker.wake()).join().unwrap();
    Ok(())
}

#[test]
fn a_panic_in_a_closures_drop_is_contained() -> Outcome {
    struct Bomb(Trace);
    impl Drop for Bomb {
        fn drop(&mut self) {
            self.0.add("bang");
            resume_unwind(Box::new(()));
        }
    }
    let (event_loop, emitter, trace) = (Loop::new()?, Emitter::new(), Trace::default());
    let [first, second, third] = [(); 3].map(|()| Bomb(trace.clone()));
    emitter.once("never", move |_| drop(first))?;
    event_loop.set_timeout(NEVER, move || drop(second))?;
    event_loop.spawn_local(async move { drop(third) });
    drop((emitter, event_loop));
    assert_eq!(trace.text(), "bang bang bang");
    Ok(())
}

type Heap = Rc<RefCell<Vec<Box<dyn Any>>>>;

/// Fills `heap` with busy things of every kind, and `objects` with references to them.
async fn populate(heap: Heap, objects: Rc<RefCell<Vec<Object>>>) -> Outcome {
    let keep = |thing: Box<dyn Any>, object: &Object| {
        heap.borrow_mut().push(thing);
        objects.borrow_mut().push(object.clone());
    };
    macro_rules! keep {
        ($thing:expr) => {{
            let thing = Rc::new($thing);
            keep(Box::new(thing.clone()), &thing);
            thing
        }};
    }
    let requests = heap.clone();
    let server = keep!(Server::new(move |request: Request| {
        requests.borrow_mut().push(Box::new(Held(request)));
        async {}
    })?);
    let client = keep!(Stream::connect(server.listen(":0").await?).await?);
    client.queue("GET /held HTTP/1.1\r\nHost: h\r\n\r\n".repeat(3))?;
    let listener = keep!(Listener::bind(":0").await?);
    keep!(Stream::connect(listener.local_addr()?).await?).queue(vec![0; 100_000])?;
    let source = keep!(fs::read_stream("/dev/zero", 0, Some(200_000))?);
    let packer = keep!(zlib::compress_stream(zlib::Format::Gzip, 0)?);
    sixphase::spawn_local(async move { source.pipe_to(&packer).await });
    let file = keep!(fs::File::open("/dev/zero").await?);
    sixphase::spawn_local(async move { file.read(10).await });
    let udp = keep!(UdpSocket::bind(":0")?);
    sixphase::spawn_local(async move { udp.recv_from().await });
    keep!(Monitor::new(MOMENT)?);
    keep!(dns::Resolver::new()?);
    sixphase::spawn_local(time::sleep(NEVER));
    let holds_all = || heap.borrow().iter().filter(|thing| thing.is::<Held>()).count() == 3;
    until(holds_all).await;
    Ok(())
}

/// A request whose head is read at the last moment.
struct Held(Request);

impl Drop for Held {
    fn drop(&mut self) {
        assert_eq!((self.0.path(), self.0.header("HOST")), (&b"/held"[..], Some(&b"h"[..])));
    }
}

#[test]
fn things_can_be_closed_and_dropped_in_any_order() -> Outcome {
    for seed in 0..40 {
        let (heap, objects, mut random) = (Heap::default(), Rc::default(), Random(seed));
        let mut event_loop = Some(Loop::new()?);
        let local = event_loop.as_ref().unwrap().local_handle();
        event_loop.as_ref().unwrap().block_on(populate(heap.clone(), Rc::clone(&objects)))??;
        let (mut things, mut objects) = (heap.take(), objects.take());
        objects.push(Object::clone(&local));
        while !things.is_empty() {
            let object = &objects[random.below(objects.len())];
            match random.below(24) {
                0 => event_loop = None,
                1..4 => object.close(),
                4..10 => _ = event_loop.as_ref().map(Loop::run_nowait),
                10..16 => drop(things.swap_remove(random.below(things.len()))),
                16..20 => {
                    let thing = things.swap_remove(random.below(things.len()));
                    _ = object.once("close", move |_| drop(thing));
                }
                _ => {
                    let thing = things.swap_remove(random.below(things.len()));
                    _ = local.set_immediate(move || drop(thing));
                }
            }
        }
        drop(event_loop);
        assert!(objects.iter().all(|object| !object.is_open()), "seed {seed}");
        assert_eq!(Rc::strong_count(&heap), 1, "seed {seed}");
    }
    Ok(())
}
