//! Polling tasks on the loop.
//!
//! A woken task runs as a tick, just after the callback that woke it, as a promise does in Node.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Wake, Waker};

use crate::callback::{self, Origin};
use crate::event_loop::try_current;
use crate::{Handle, LocalHandle, sys};

/// After this many polls in a row the rest waits for the check phase, so tasks cannot starve I/O.
const BUDGET: usize = 128;

pub(crate) type Task = Pin<Box<dyn Future<Output = ()>>>;

/// What the watchdog calls a task.
#[derive(Default)]
pub(crate) enum Label {
    #[default]
    None,
    Origin(Origin),
    Text(String),
}

/// The part of a slot that other threads see.
struct Alarm {
    event_loop: Handle,
    index: usize,
    queued: AtomicBool,
}

/// A place for one task after another. They share its waker, since a needless poll is harmless.
struct Slot {
    alarm: Arc<Alarm>,
    waker: Waker,
    task: Cell<Option<Task>>,
    label: RefCell<Label>,
}

#[derive(Default)]
pub(crate) struct Executor {
    slots: RefCell<Vec<Rc<Slot>>>,
    free: RefCell<Vec<Rc<Slot>>>,
    ready: RefCell<VecDeque<usize>>,
    /// Whether a callback that will poll the ready tasks is queued or running.
    scheduled: Cell<bool>,
    closed: Cell<bool>,
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.queued.swap(true, Ordering::AcqRel) {
            return;
        }
        let event_loop = self.event_loop.0.as_ptr::<sys::six_loop>();
        match try_current().filter(|local| local.as_ptr() == event_loop) {
            Some(local) => local.enqueue(self.index),
            // A loop that refuses has closed, and has no tasks.
            None => drop(raw!(six_loop_post(event_loop, Some(on_remote_wake), self.index, None))),
        }
    }
}

// Every run enters its loop, so these two find it as the current one.

extern "C" fn on_remote_wake(index: usize, _: *const sys::six_value, _: usize) -> i32 {
    callback::contain(|| try_current().map_or((), |local| local.enqueue(index)));
    sys::SIX_OK
}

extern "C" fn on_ready(_: usize, _: *const sys::six_value, _: usize) -> i32 {
    callback::contain(|| try_current().map_or((), |local| local.poll_ready()));
    sys::SIX_OK
}

impl Executor {
    /// Drops every task, and any that is spawned later.
    pub fn shut_down(&self) {
        self.closed.set(true);
        self.free.take();
        for slot in self.slots.take() {
            callback::contain(|| drop(slot.task.take()));
        }
    }
}

impl LocalHandle {
    #[inline]
    fn take_slot(&self) -> Rc<Slot> {
        let free = self.0.executor.free.borrow_mut().pop();
        free.unwrap_or_else(|| {
            let mut slots = self.0.executor.slots.borrow_mut();
            let alarm =
                Alarm { event_loop: self.handle(), index: slots.len(), queued: false.into() };
            let alarm = Arc::new(alarm);
            let waker = alarm.clone().into();
            let slot =
                Rc::new(Slot { alarm, waker, task: Cell::new(None), label: RefCell::default() });
            slots.push(slot.clone());
            slot
        })
    }

    /// Keeps a task until it is woken. It holds the loop meanwhile, since any thread may wake it.
    fn park(&self, slot: &Slot, task: Task, label: Label) {
        slot.task.set(Some(task));
        slot.label.replace(label);
        raw!(six_loop_hold(self.as_ptr()));
    }

    /// Queues a task for its first poll.
    pub(crate) fn spawn_task(&self, task: Task, label: Label) {
        if self.0.executor.closed.get() || !self.is_open() {
            return;
        }
        let slot = self.take_slot();
        self.park(&slot, task, label);
        slot.alarm.queued.swap(true, Ordering::AcqRel);
        self.enqueue(slot.alarm.index);
    }

    /// Polls a task now, and gives it back if it is over. Only for a callback of this loop.
    #[inline]
    pub(crate) fn start_task<F>(&self, mut task: Pin<Box<F>>, label: Label) -> Option<Pin<Box<F>>>
    where
        F: Future<Output = ()> + 'static,
    {
        if self.0.executor.closed.get() {
            return Some(task);
        }
        let slot = self.take_slot();
        if poll(task.as_mut(), &slot.waker) {
            self.0.executor.free.borrow_mut().push(slot);
            return Some(task);
        }
        self.park(&slot, task, label);
        None
    }

    fn enqueue(&self, index: usize) {
        let executor = &self.0.executor;
        executor.ready.borrow_mut().push_back(index);
        if !executor.scheduled.get() {
            let status = raw!(six_next_tick(self.as_ptr(), Some(on_ready), 0, None));
            executor.scheduled.set(status >= 0);
        }
    }

    fn poll_ready(&self) {
        let executor = &self.0.executor;
        for _ in 0..BUDGET {
            let Some(index) = executor.ready.borrow_mut().pop_front() else {
                return executor.scheduled.set(false);
            };
            let slot = executor.slots.borrow().get(index).cloned();
            if let Some(slot) = slot {
                self.poll_slot(slot);
            }
        }
        let no_id = std::ptr::null_mut();
        let status = raw!(six_immediate_start(self.as_ptr(), Some(on_ready), 0, None, no_id));
        executor.scheduled.set(status >= 0);
    }

    fn poll_slot(&self, slot: Rc<Slot>) {
        // A swap, so that the poll sees all that was written before a wake that found this set.
        slot.alarm.queued.swap(false, Ordering::AcqRel);
        let Some(mut task) = slot.task.take() else { return };
        if self.0.watched.get() {
            match &*slot.label.borrow() {
                Label::None => self.serving("task", ""),
                Label::Origin(origin) => origin.announce("task"),
                Label::Text(text) => self.serving("", text),
            }
        }
        if poll(task.as_mut(), &slot.waker) {
            callback::contain(|| drop(task));
            raw!(six_loop_unhold(self.as_ptr()));
            self.0.executor.free.borrow_mut().push(slot);
        } else {
            slot.task.set(Some(task));
        }
    }
}

/// Says whether the task is over, by returning or by a panic.
#[inline]
fn poll<F: Future + ?Sized>(task: Pin<&mut F>, waker: &Waker) -> bool {
    let mut over = true;
    callback::contain(|| over = task.poll(&mut Context::from_waker(waker)).is_ready());
    over
}
