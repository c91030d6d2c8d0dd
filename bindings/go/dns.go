package sixphase

// Looking up names: through the system, or by asking name servers.

import (
	"context"
	"net/netip"
	"strings"
	"time"

	raw "sixphase/internal/generated"
)

// LookupHost finds a host's addresses as other programs do, hosts file included. network is "ip",
// "ip4" or "ip6". It fails with [ErrNotFound] or [ErrDNS].
func (l *Loop) LookupHost(ctx context.Context, network, host string) ([]netip.Addr, error) {
	family, ok := map[string]int32{"ip": 0, "ip4": 4, "ip6": 6}[network]
	if !ok {
		return nil, explained(ErrInvalid, "look up", host, `the network must be "ip", "ip4" or "ip6"`)
	}
	return records(ctx, l, "look up", host, func(v []value) netip.Addr {
		address, _ := netip.ParseAddr(v[0].text())
		return address
	}, func(user uint64, id *uint64) int32 { return raw.DnsLookup(l.object, host, family, user, id) })
}

// A RecordType is a type of DNS record.
type RecordType int32

const (
	TypeA     RecordType = raw.DNS_A
	TypeAAAA  RecordType = raw.DNS_AAAA
	TypeCNAME RecordType = raw.DNS_CNAME
	TypeMX    RecordType = raw.DNS_MX
	TypeNS    RecordType = raw.DNS_NS
	TypePTR   RecordType = raw.DNS_PTR // The name asked for may be an IP address.
	TypeSRV   RecordType = raw.DNS_SRV
	TypeTXT   RecordType = raw.DNS_TXT
)

// A Record is an answer of a name server. It has the fields of its type.
type Record struct {
	Addr         netip.Addr // A, AAAA
	Name         string     // CNAME, NS, PTR; the exchange of MX, the target of SRV
	Priority     int        // MX, SRV
	Weight, Port int        // SRV
	Text         []string   // TXT
	TTL          time.Duration
}

func (t RecordType) convert(v []value) Record {
	r := Record{TTL: time.Duration(v[len(v)-1].bits) * time.Second}
	switch t {
	case TypeA, TypeAAAA:
		r.Addr, _ = netip.ParseAddr(v[0].text())
	case TypeMX:
		r.Priority, r.Name = v[0].integer(), v[1].text()
	case TypeSRV:
		r.Priority, r.Weight, r.Port, r.Name = v[0].integer(), v[1].integer(), v[2].integer(), v[3].text()
	case TypeTXT:
		r.Text = each(v[0].list(), (*value).text)
	default:
		r.Name = v[0].text()
	}
	return r
}

// Resolve asks the name servers of /etc/resolv.conf for records. It fails with [ErrNotFound],
// [ErrNoData], [ErrDNS], or a timeout after 10 s.
func (l *Loop) Resolve(ctx context.Context, name string, t RecordType) ([]Record, error) {
	return (&Resolver{Handle{Events: Events{loop: l}}}).Resolve(ctx, name, t)
}

// A Resolver is name servers and a timeout. Closing it cancels its queries.
type Resolver struct{ Handle }

// NewResolver makes a resolver that uses the given servers, or with none the system's.
func (l *Loop) NewResolver(servers ...string) (*Resolver, error) {
	r, err := create(l, "make", "a resolver", func(out *pointer) int32 { return raw.ResolverNew(l.object, out) },
		func(object pointer) *Resolver {
			r := new(Resolver)
			l.adopt(&r.Handle, r, object)
			return r
		})
	if err != nil {
		return nil, err
	}
	if err := r.SetServers(servers...); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// SetServers sets up to 16 servers, such as "10.0.0.1" or "[::1]:53", or with none the system's.
func (r *Resolver) SetServers(servers ...string) error {
	list := raw.Null
	if len(servers) > 0 {
		list = strings.Join(servers, ",")
	}
	return r.do("set", "the name servers", func() int32 { return raw.ResolverSetServers(r.object, list) })
}

// SetTimeout sets how long a query may take with all its retries: 10 s at first.
func (r *Resolver) SetTimeout(timeout time.Duration) error {
	return r.do("set", "the timeout", func() int32 { return raw.ResolverSetTimeout(r.object, nanoseconds(timeout)) })
}

// Resolve is [Loop.Resolve] with this resolver's servers.
func (r *Resolver) Resolve(ctx context.Context, name string, t RecordType) ([]Record, error) {
	if r.loop == nil {
		return nil, failure(raw.EINVAL, "resolve", name)
	}
	return records(ctx, r.loop, "resolve", name, t.convert, func(user uint64, id *uint64) int32 {
		return r.keepingAlive(func() int32 { return raw.DnsResolve(r.loop.object, r.object, name, int32(t), user, id) })
	})
}
