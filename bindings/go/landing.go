package sixphase

import "sync"

// A landing is the buffer of a Read that waits, which bytes go straight into. It has a mutex of its
// own, so that the Read can take the buffer back even when the claim is not to be had.
type landing struct {
	mutex  sync.Mutex
	buffer []byte
	filled int
}

// lend offers p, which is not empty. It fails if another Read has been first, and otherwise
// takeBack must follow.
func (l *landing) lend(p []byte) (lent bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if lent = l.buffer == nil; lent {
		l.buffer = p
	}
	return lent
}

// put returns what there is no room for.
func (l *landing) put(data []byte) (rest []byte) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	n := copy(l.buffer[l.filled:], data)
	l.filled += n
	return data[n:]
}

// takeBack returns how many bytes have landed.
func (l *landing) takeBack() (n int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	n, l.buffer, l.filled = l.filled, nil, 0
	return n
}
