//! Runs the scenarios that tests/conformance/README.md describes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use sixphase::time::Timer;
use sixphase::{BoxError, Code, Emitter, Listener, ListenerOptions, Loop, Stream};

type Result<T> = std::result::Result<T, BoxError>;

#[derive(Default)]
struct Scenario {
    steps: Vec<Vec<String>>,
    emitter: Emitter,
    trace: RefCell<Vec<String>>,
    calls: RefCell<HashMap<String, u32>>,
    timers: RefCell<HashMap<String, Timer>>,
    listeners: RefCell<HashMap<String, Listener>>,
}

impl Scenario {
    fn note(&self, word: impl Into<String>) {
        self.trace.borrow_mut().push(word.into());
    }

    fn call(self: &Rc<Self>, name: &str, argument: Option<&str>) -> Result<()> {
        self.note(argument.map_or(name.into(), |argument| format!("{name}({argument})")));
        let number = *self
            .calls
            .borrow_mut()
            .entry(name.into())
            .and_modify(|calls| *calls += 1)
            .or_insert(1);
        for step in &self.steps {
            if step[0] == name && step[1].parse() == Ok(number) {
                self.take(&step[2..].iter().map(String::as_str).collect::<Vec<_>>())?;
            }
        }
        Ok(())
    }

    fn block(self: &Rc<Self>, name: &str) -> impl Fn() -> Result<()> + use<> {
        let (scenario, name) = (self.clone(), name.to_owned());
        move || scenario.call(&name, None)
    }

    fn listener(self: &Rc<Self>, name: &str) -> Listener {
        let (scenario, block) = (self.clone(), name.to_owned());
        let make = || Listener::new(move |values| scenario.call(&block, values[0].as_str()));
        self.listeners.borrow_mut().entry(name.into()).or_insert_with(make).clone()
    }

    fn keep(&self, id: &str, timer: Timer) {
        self.timers.borrow_mut().insert(id.into(), timer);
    }

    fn take(self: &Rc<Self>, step: &[&str]) -> Result<()> {
        let (local, emitter) = (sixphase::current()?, &self.emitter);
        let time = |text: &str| text.parse().map(Duration::from_millis);
        let timer = |id: &str| self.timers.borrow().get(id).cloned();
        match *step {
            ["timeout", id, ms, name] => {
                self.keep(id, local.set_timeout_mut(time(ms)?, self.block(name))?);
            }
            ["interval", id, ms, name] => {
                self.keep(id, local.set_interval(time(ms)?, self.block(name))?);
            }
            ["immediate", id, name] => self.keep(id, local.set_immediate(self.block(name))?),
            ["cancel", id] => _ = timer(id).map(|timer| timer.cancel()),
            ["refresh", id] => _ = timer(id).map(|timer| timer.refresh()),
            [how @ ("ref" | "unref"), id] => _ = timer(id).map(|timer| timer.set_ref(how == "ref")),
            ["tick", name] => local.next_tick(self.block(name))?,
            ["io", name] => {
                let ((writer, reader), block) = (Stream::pair()?, self.block(name));
                writer.queue("x")?;
                sixphase::Object::clone(&reader).once("data", move |_| {
                    drop((writer, reader));
                    block()
                })?;
            }
            ["close", name] => {
                let ((stream, _other), block) = (Stream::pair()?, self.block(name));
                stream.on("close", move |_| block())?;
            }
            ["log", word] => self.note(word),
            [how @ ("on" | "once" | "prepend" | "prepend_once"), event, name] => {
                let options = ListenerOptions {
                    once: how.ends_with("once"),
                    prepend: how.starts_with("pre"),
                };
                emitter.add_listener(event, &self.listener(name), options)?;
            }
            ["off", event, name] => _ = emitter.off(event, &self.listener(name))?,
            ["clear", event] => emitter.remove_all_listeners(Some(event))?,
            ["clear_all"] => emitter.remove_all_listeners(None)?,
            ["emit", event, word] => self.note(match emitter.emit(event, &[word.into()]) {
                Ok(true) => "heard",
                Ok(false) => "unheard",
                Err(error) if error.code() == Code::EUNHANDLED => "unhandled",
                Err(error) => return Err(error.into()),
            }),
            ["count", event] => self.note(format!("count={}", emitter.listener_count(event))),
            ["names"] => self.note(format!("names={}", emitter.event_names()?.join(","))),
            ["limit", limit] => emitter.set_max_listeners(limit.parse()?)?,
            _ => return Err(format!("unknown step {step:?}").into()),
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    for text in std::io::read_to_string(std::io::stdin())?.split_terminator("run\n") {
        let steps = text.lines().map(|line| line.split_whitespace().map(Into::into).collect());
        let scenario = Rc::new(Scenario { steps: steps.collect(), ..Scenario::default() });
        let warned = scenario.clone();
        sixphase::on_warning(move |_| warned.note("warning"));
        let event_loop = Loop::new()?;
        event_loop.set_immediate(scenario.block("main"))?;
        event_loop.run()?;
        println!("{}", scenario.trace.borrow().join(" "));
        scenario.emitter.close();
        scenario.listeners.take();
    }
    Ok(())
}
