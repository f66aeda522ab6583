package servers

import (
	"bytes"
	"context"
	"net"
	"sync"
	"time"
)

// Proxy forwards TCP connections from a loopback address to a server, and can
// make the network between them slow or broken.
type Proxy struct {
	Addr string

	listener net.Listener
	running  sync.WaitGroup

	mu      sync.Mutex
	changed *sync.Cond
	target  string
	delay   time.Duration
	fault   networkFault
	links   map[*link]struct{}
}

type networkFault int

const (
	healthy networkFault = iota
	refusing
	stalled
	repliesStalled
)

// link is one client's connection and its continuation to the server.
type link struct{ client, server net.Conn }

// StartProxy starts a proxy to target, which is a host and port.
func StartProxy(_ context.Context, target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{Addr: listener.Addr().String(), listener: listener, target: target, links: map[*link]struct{}{}}
	p.changed = sync.NewCond(&p.mu)
	p.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.running.Go(func() { p.serve(client) })
		}
	})
	return p, nil
}

// Delay adds d to each round trip, half in each direction, without limiting bandwidth.
func (p *Proxy) Delay(d time.Duration) { p.update(func() { p.delay = d }) }

// Retarget sends new connections to another server, as a changed DNS name would.
func (p *Proxy) Retarget(target string) { p.update(func() { p.target = target }) }

// Stall holds back all bytes, and news of closed connections, until Heal.
func (p *Proxy) Stall() { p.update(func() { p.fault = stalled }) }

// StallReplies lets requests through and holds back the replies until Heal. A
// Cut in between loses them.
func (p *Proxy) StallReplies() { p.update(func() { p.fault = repliesStalled }) }

// Refuse closes every connection, and each new one until Heal.
func (p *Proxy) Refuse() {
	p.update(func() {
		p.fault = refusing
		p.dropAll()
	})
}

// Heal ends a Stall, StallReplies or Refuse.
func (p *Proxy) Heal() { p.update(func() { p.fault = healthy }) }

// Cut closes the connections that are open, and loses what they had in flight.
func (p *Proxy) Cut() { p.update(p.dropAll) }

// Close ends the proxy and its connections.
func (p *Proxy) Close() error {
	err := p.listener.Close()
	p.Refuse()
	p.running.Wait()
	return err
}

func (p *Proxy) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.changed.Broadcast()
}

func (p *Proxy) dropAll() {
	for l := range p.links {
		p.drop(l)
	}
}

func (p *Proxy) drop(l *link) {
	delete(p.links, l)
	l.client.Close()
	l.server.Close()
}

func (p *Proxy) settings() (target string, delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.target, p.delay
}

func (p *Proxy) serve(client net.Conn) {
	target, _ := p.settings()
	server, err := net.Dial("tcp", target)
	if err != nil {
		client.Close()
		return
	}
	l := &link{client: client, server: server}
	p.update(func() {
		p.links[l] = struct{}{}
		if p.fault == refusing {
			p.drop(l)
		}
	})
	p.running.Go(func() { p.forward(l, client, server) })
	p.forward(l, server, client)
}

// packet is what one read gave, and when it is to arrive.
type packet struct {
	data []byte
	due  time.Time
}

// forward carries one direction of l, and drops l when that direction ends.
func (p *Proxy) forward(l *link, from, to net.Conn) {
	inFlight := make(chan packet, 256)
	p.running.Go(func() {
		defer close(inFlight)
		buf := make([]byte, 64<<10)
		for {
			n, err := from.Read(buf)
			if err != nil {
				return
			}
			_, delay := p.settings()
			inFlight <- packet{data: bytes.Clone(buf[:n]), due: time.Now().Add(delay / 2)}
		}
	})
	for packet := range inFlight {
		time.Sleep(time.Until(packet.due))
		p.awaitPassage(l, to)
		if _, err := to.Write(packet.data); err != nil {
			p.update(func() { p.drop(l) })
		}
	}
	p.awaitPassage(l, to)
	p.update(func() { p.drop(l) })
}

// awaitPassage returns once bytes may travel to that end of l, or l is dropped.
func (p *Proxy) awaitPassage(l *link, to net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.fault == stalled || p.fault == repliesStalled && to == l.client {
		if _, open := p.links[l]; !open {
			return
		}
		p.changed.Wait()
	}
}
