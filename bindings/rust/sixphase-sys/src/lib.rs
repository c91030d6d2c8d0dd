//! The C declarations of libsixphase. Each one's contract is in the C header of its topic.
//!
//! The `sixphase` crate is the safe interface to them.
#![no_std]
#![allow(non_camel_case_types)]

include!("generated/bindings.rs");
