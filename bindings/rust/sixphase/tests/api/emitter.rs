//! Listeners, their arguments and their failures. The conformance suite checks Node's rules.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use sixphase::{Code, Emitter, Error, Listener, Value};

use crate::support::*;

#[test]
fn every_kind_of_value_arrives() -> Outcome {
    let (emitter, trace) = (Emitter::new(), Trace::default());
    let seen = trace.clone();
    emitter.on("all", move |values| {
        assert_eq!(values[0].downcast_ref::<String>().unwrap(), "mine");
        assert_eq!(values[0].downcast_ref::<u8>(), None);
        assert_eq!(values[1].as_error().unwrap().code(), Code::EPIPE);
        assert_eq!(values[2].as_object().unwrap().kind(), "emitter");
        assert_eq!(values[2].as_str(), None);
        seen.add(format!("{:?}", &values[3..]));
    })?;
    let (mine, error) = (String::from("mine"), Error::from(Code::EPIPE));
    let (mine, list): (&dyn Any, _) = (&mine, [Value::NULL, true.into()]);
    let values = [Value::any(&mine), (&error).into(), (&*emitter).into(), (-1).into(), 0.5.into()];
    let more = ["é".into(), b"\0"[..].into(), list[..].into()];
    assert!(emitter.event("all")?.emit(&[&values[..], &more].concat())?);
    assert_eq!(
        trace.text(),
        r#"[Integer(-1), Float(0.5), Text("é"), Bytes([0]), [Null, Bool(true)]]"#
    );
    Ok(())
}

#[test]
fn a_listeners_error_stops_the_emit_and_keeps_its_type() -> Outcome {
    let emitter = Emitter::new();
    emitter.on("go", |_| "x".parse::<u8>().map(drop))?;
    emitter.on("go", |_| -> () { unreachable!() })?;
    let error = emitter.emit("go", &[]).unwrap_err();
    assert_eq!(error.code(), Code::ECALLBACK);
    assert!(error.downcast_ref::<std::num::ParseIntError>().is_some());
    Ok(())
}

#[test]
fn a_listeners_panic_goes_on_from_the_emit() -> Outcome {
    let emitter = Emitter::new();
    emitter.once("go", |_| -> () { std::panic::resume_unwind(Box::new(7)) })?;
    let payload = catch_unwind(AssertUnwindSafe(|| emitter.emit("go", &[]))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&7));
    assert!(!emitter.emit("go", &[])?);
    Ok(())
}

#[test]
fn an_unheard_error_is_returned() {
    let (emitter, error) = (Emitter::new(), Error::new(Code::EIO, "the disk is on fire"));
    let returned = emitter.emit("error", &[(&error).into()]).unwrap_err();
    assert_eq!(returned.to_string(), "the disk is on fire");
    assert_eq!(code(emitter.emit("error", &[])), Code::EUNHANDLED);
}

#[test]
fn a_listener_has_an_identity() -> Outcome {
    let (emitter, trace) = (Emitter::new(), Trace::default());
    let (first, second) = (Listener::new(|_| ()), Listener::new(|_| ()));
    let (seen, wanted) = (trace.clone(), second.clone());
    emitter.on("newListener", move |values| seen.add(wanted.is(values[1])))?;
    let id = emitter.add_listener("go", &first, Default::default())?;
    emitter.add_listener("go", &second, Default::default())?;
    assert_eq!(trace.text(), "false true");
    assert_eq!(emitter.listeners("go")?, [first, second]);
    assert_eq!(code(Emitter::new().remove_listener(id)), Code::ESTALE);
    emitter.remove_listener(id)?;
    assert_eq!(code(emitter.remove_listener(id)), Code::ESTALE);
    Ok(())
}

#[test]
fn names_of_any_length_work_and_a_nul_is_refused() -> Outcome {
    let emitter = Emitter::new();
    for size in [0, 63, 64, 1000] {
        let name = "x".repeat(size);
        assert!(!emitter.emit(&name, &[])?);
        emitter.on(&name, |_| ())?;
        assert!(emitter.emit(&name, &[])?);
    }
    assert_eq!(code(emitter.emit("\0x", &[])), Code::EINVAL);
    assert_eq!(code(emitter.on("a\0", |_| ())), Code::EINVAL);
    Ok(())
}

#[test]
fn endless_recursion_is_an_error() -> Outcome {
    let emitter = Emitter::new();
    let inner = emitter.clone();
    emitter.on("again", move |_| inner.emit("again", &[]).map(drop))?;
    assert_eq!(code(emitter.emit("again", &[])), Code::ELIMIT);
    emitter.close();
    Ok(())
}
