module sixphase

go 1.24
