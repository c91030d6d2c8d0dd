// Code generated with the raw layer. DO NOT EDIT.

//go:build !cgo

package raw

var _ int = "sixphase needs cgo: apt-get install gcc; go env -w CGO_ENABLED=1"
