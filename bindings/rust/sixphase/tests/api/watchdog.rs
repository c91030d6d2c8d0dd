//! The watchdog names what blocks the loop, and the monitor measures it.

use std::rc::Rc;
use std::sync::mpsc;
use std::time::Duration;

use sixphase::health::{Blockage, Monitor, Watchdog};
use sixphase::http::{Request, Server};
use sixphase::{Code, Emitter, Phase, current, spawn_local, time};

use crate::support::*;

/// Gives a watchdog, and a function that blocks until it has reported a name that starts so.
fn watched() -> sixphase::Result<(Watchdog, impl Fn(&str) -> Blockage + Clone)> {
    let (sender, reports) = mpsc::channel();
    let watchdog = Watchdog::with(MOMENT * 20, move |report| _ = sender.send(report))?;
    watchdog.set_quiet(Duration::ZERO)?;
    let reports = Rc::new(reports);
    Ok((watchdog, move |start: &str| {
        loop {
            let report: Blockage = reports.recv_timeout(Duration::from_secs(60)).unwrap();
            if report.serving.starts_with(start) {
                return report;
            }
        }
    }))
}

#[test]
fn a_callback_and_a_task_are_named_by_place_and_type() {
    run(async {
        let ((_watchdog, block), trace) = (watched()?, Trace::default());
        let (in_timer, done) = (block.clone(), trace.adder("done"));
        let timer = move || {
            // An emit inside a callback does not take its name.
            let emitter = Emitter::new();
            emitter.on("inner", |_| ()).and_then(|_| emitter.emit("inner", &[])).unwrap();
            let report = in_timer(&format!("timer {}:", file!()));
            assert_eq!(report.phase, Some(Phase::Timers));
            assert!(report.serving.contains("(api::watchdog::a_callback_and_a_task_"));
            done();
        };
        current()?.set_timeout(MOMENT, timer)?;
        until(|| trace.text() == "done").await;
        let name = format!("task {}:{} (", file!(), line!() + 1);
        let task = spawn_local(async move { block(&name) });
        assert!(task.await?.running >= MOMENT * 20);
        Ok(())
    });
}

#[test]
fn a_handler_is_named_by_its_request_also_after_an_await() {
    run(async {
        let (_watchdog, block) = watched()?;
        let server = Server::new(move |request: Request| {
            let block = block.clone();
            async move {
                let before = block("GET").serving;
                time::yield_now().await?;
                request.respond(200, &[], format!("{before}, {}", block("GET").serving))
            }
        })?;
        assert_eq!(get(&server.listen(":0").await?, "/slow?secret").await?, "GET /slow, GET /slow");
        Ok(())
    });
}

#[test]
fn the_monitor_sees_a_block() {
    run(async {
        assert_eq!(code(Monitor::new(Duration::ZERO)), Code::ERANGE);
        let monitor = Monitor::new(MOMENT)?;
        std::thread::sleep(MOMENT * 30);
        until(|| monitor.stats().samples > 0).await;
        let figures = monitor.stats();
        assert!(figures.max_lag >= MOMENT * 25 && figures.busy >= MOMENT * 30);
        assert!(figures.utilization() > 0.0 && monitor.lag(100.0)? >= MOMENT * 25);
        assert_eq!(code(monitor.lag(f64::NAN)), Code::ERANGE);
        monitor.reset()?;
        assert_eq!(monitor.stats().samples, 0);
        Ok(())
    });
}
