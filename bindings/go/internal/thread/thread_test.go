package thread

import (
	"runtime"
	"testing"
)

func TestEachThreadHasANameOfItsOwn(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	own, other := Current(), make(chan uintptr)
	go func() { other <- Current() }()
	if theirs := <-other; own == 0 || theirs == 0 || own == theirs || own != Current() {
		t.Errorf("this thread is %#x and then %#x, and another is %#x", own, Current(), theirs)
	}
}
