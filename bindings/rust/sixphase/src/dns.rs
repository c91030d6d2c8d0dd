//! Looking up names: through the system, or by asking name servers. Names are ASCII.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use crate::ffi::{c_string, nanoseconds, or_null};
use crate::{LocalHandle, Object, Result, Value, current, job, sys};

/// Which addresses [`lookup`] gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Family {
    #[default]
    Any = 0,
    V4 = 4,
    V6 = 6,
}

/// Finds a host's addresses as other programs do, hosts file included. A zone is left out.
pub async fn lookup(host: &str, family: Family) -> Result<Vec<IpAddr>> {
    let name = c_string(host)?;
    let address = |entry: &Value| entry.list()[0].as_str()?.split('%').next()?.parse().ok();
    let read = move |entries: Value| Ok(entries.list().iter().filter_map(address).collect());
    job!(read, "look up", host, six_dns_lookup(name.as_ptr(), family as i32))
}

/// The types of record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum RecordType {
    A = sys::SIX_DNS_A,
    Aaaa = sys::SIX_DNS_AAAA,
    Cname = sys::SIX_DNS_CNAME,
    Mx = sys::SIX_DNS_MX,
    Ns = sys::SIX_DNS_NS,
    /// The name asked for may be an IP address.
    Ptr = sys::SIX_DNS_PTR,
    Srv = sys::SIX_DNS_SRV,
    Txt = sys::SIX_DNS_TXT,
}

/// What a record says.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum RecordData {
    A(Ipv4Addr),
    Aaaa(Ipv6Addr),
    Cname(String),
    Mx { priority: u16, exchange: String },
    Ns(String),
    Ptr(String),
    Srv { priority: u16, weight: u16, port: u16, target: String },
    Txt(Vec<Vec<u8>>),
}

/// One answer of a name server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// What it says.
    pub data: RecordData,
    /// How long it may be kept.
    pub ttl: Duration,
}

fn record(kind: RecordType, fields: &[Value]) -> Option<Record> {
    let number = |index: usize| fields[index].integer() as u16;
    let text = |index: usize| fields[index].string();
    let data = match kind {
        RecordType::A => RecordData::A(text(0).parse().ok()?),
        RecordType::Aaaa => RecordData::Aaaa(text(0).parse().ok()?),
        RecordType::Cname => RecordData::Cname(text(0)),
        RecordType::Mx => RecordData::Mx { priority: number(0), exchange: text(1) },
        RecordType::Ns => RecordData::Ns(text(0)),
        RecordType::Ptr => RecordData::Ptr(text(0)),
        RecordType::Srv => RecordData::Srv {
            priority: number(0),
            weight: number(1),
            port: number(2),
            target: text(3),
        },
        RecordType::Txt => {
            RecordData::Txt(fields[0].list().iter().map(|part| part.bytes().into()).collect())
        }
    };
    Some(Record { data, ttl: Duration::from_secs(fields.last()?.integer().max(0) as u64) })
}

async fn ask(
    local: &LocalHandle,
    resolver: *mut sys::six_resolver,
    name: &str,
    kind: RecordType,
) -> Result<Vec<Record>> {
    let text = c_string(name)?;
    let read = move |records: Value| {
        Ok(records.list().iter().filter_map(|fields| record(kind, fields.list())).collect())
    };
    job::run(local, read, |(done, user, release, id)| {
        let (event_loop, text, kind) = (local.as_ptr(), text.as_ptr(), kind as i32);
        call!(
            "resolve",
            name,
            six_dns_resolve(event_loop, resolver, text, kind, done, user, release, id)
        )
    })
    .await
}

/// Asks the system's name servers for records, on the loop.
pub async fn resolve(name: &str, kind: RecordType) -> Result<Vec<Record>> {
    ask(&current()?, std::ptr::null_mut(), name, kind).await
}

/// Name servers and a timeout of one's own.
pub struct Resolver(Object, LocalHandle);
owner!(Resolver, 0);

impl Resolver {
    /// Makes one that follows /etc/resolv.conf.
    pub fn new() -> Result<Resolver> {
        let local = current()?;
        Ok(Resolver(
            Object::new(make!("make a resolver", six_resolver_new(local.as_ptr()))?),
            local,
        ))
    }

    /// Sets up to 16 servers, or with none the system's again.
    pub fn set_servers(&self, servers: &[SocketAddr]) -> Result<()> {
        let list = servers.iter().map(SocketAddr::to_string).collect::<Vec<_>>().join(",");
        let text = (!servers.is_empty()).then(|| c_string(&list)).transpose()?;
        call!("use the servers", list, six_resolver_set_servers(self.as_ptr(), or_null(&text)))
            .map(drop)
    }

    /// Sets how long a query may take with all its retries: at first 10 s.
    pub fn set_timeout(&self, timeout: Duration) -> Result<()> {
        call!("set the timeout", six_resolver_set_timeout(self.as_ptr(), nanoseconds(timeout)))
            .map(drop)
    }

    /// Asks its servers for records.
    pub async fn resolve(&self, name: &str, kind: RecordType) -> Result<Vec<Record>> {
        ask(&self.1, self.as_ptr(), name, kind).await
    }
}
