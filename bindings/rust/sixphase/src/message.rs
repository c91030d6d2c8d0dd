//! Owned values, which travel between processes.

use crate::{Code, Error, Result, Value, sys};

/// The deepest nesting that a channel takes.
const MAX_DEPTH: usize = 64;

/// What a channel or a cluster carries, to a program in any language.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Message {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Bytes(Vec<u8>),
    Text(String),
    List(Vec<Message>),
    /// Keys and values, in order.
    Map(Vec<(Message, Message)>),
}

impl Message {
    /// Calls `send` with this message in the form that C reads.
    pub(crate) fn lend<T>(&self, send: impl FnOnce(&sys::six_value) -> Result<T>) -> Result<T> {
        let mut lists = Vec::new();
        send(&self.lower(&mut lists, 0)?.raw)
    }

    /// The result points into `lists`, whose items stay in place as it grows.
    fn lower<'a>(&'a self, lists: &mut Vec<Vec<Value<'a>>>, depth: usize) -> Result<Value<'a>> {
        if depth > MAX_DEPTH {
            let reason = Some("it has more than 64 levels");
            return Err(Error::build(Code::EMSGSIZE, "send", "a message", reason));
        }
        let (items, tag): (Vec<&Message>, _) = match self {
            Message::Null => return Ok(Value::NULL),
            Message::Bool(value) => return Ok((*value).into()),
            Message::Integer(value) => return Ok((*value).into()),
            Message::Float(value) => return Ok((*value).into()),
            Message::Bytes(value) => return Ok(value.as_slice().into()),
            Message::Text(value) => return Ok(value.as_str().into()),
            Message::List(items) => (items.iter().collect(), 0),
            Message::Map(pairs) => {
                (pairs.iter().flat_map(|(key, value)| [key, value]).collect(), sys::SIX_PAIRS)
            }
        };
        let items = items.into_iter().map(|item| item.lower(lists, depth + 1));
        let items = items.collect::<Result<Vec<_>>>()?;
        let mut list = Value::NULL;
        list.raw.kind = sys::SIX_LIST;
        list.raw.tag = tag;
        list.raw.bits = items.len() as u64;
        list.raw.data = items.as_ptr().cast();
        lists.push(items);
        Ok(list)
    }
}

/// Copies a value. An error becomes its text, and an object or a Rust value becomes `Null`.
impl From<Value<'_>> for Message {
    fn from(value: Value) -> Message {
        match value.raw.kind {
            sys::SIX_BOOL => Message::Bool(value.raw.bits != 0),
            sys::SIX_INTEGER => Message::Integer(value.integer()),
            sys::SIX_FLOAT => Message::Float(f64::from_bits(value.raw.bits)),
            sys::SIX_BYTES => Message::Bytes(value.bytes().into()),
            sys::SIX_TEXT => Message::Text(value.string()),
            sys::SIX_LIST if value.raw.tag == sys::SIX_PAIRS => Message::Map(
                value.list().chunks_exact(2).map(|pair| (pair[0].into(), pair[1].into())).collect(),
            ),
            sys::SIX_LIST => Message::List(value.list().iter().map(|&item| item.into()).collect()),
            _ => value.as_error().map_or(Message::Null, |error| error.to_string().into()),
        }
    }
}

macro_rules! conversions {
    ($($from:ty => $variant:ident,)*) => {$(
        impl From<$from> for Message {
            fn from(value: $from) -> Message {
                Message::$variant(value.into())
            }
        }
    )*};
}

conversions! {
    bool => Bool,
    i32 => Integer,
    u32 => Integer,
    i64 => Integer,
    f64 => Float,
    &[u8] => Bytes,
    Vec<u8> => Bytes,
    &str => Text,
    String => Text,
    Vec<Message> => List,
    Vec<(Message, Message)> => Map,
}
