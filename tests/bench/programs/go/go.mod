module peers

go 1.26.0

require github.com/valyala/fasthttp v1.81.0

require (
	github.com/gorilla/websocket v1.5.3
	github.com/klauspost/compress v1.20.5 // indirect
	github.com/molecule-man/go-brrr v1.3.1 // indirect
	github.com/valyala/bytebufferpool v1.0.0 // indirect
	sixphase v0.0.0
)

replace sixphase => ../../../../bindings/go
