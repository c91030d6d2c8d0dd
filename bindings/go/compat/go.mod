// Tests with other people's packages, which the binding's own module is kept free of.
module compat

go 1.24

require sixphase v0.0.0

require (
	github.com/coder/websocket v1.8.15
	github.com/go-chi/chi/v5 v5.5.0
	github.com/gorilla/websocket v1.5.3
)

replace sixphase => ../
