// Command squares is a whole program of the stock Go SDK, whose workers print a few squares.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal"
)

func printSquare(number int) {
	fmt.Println("square", number*number)
}

func main() {
	beam.RegisterFunction(printSquare)
	flag.Parse()
	beam.Init()

	pipeline, scope := beam.NewPipelineWithRoot()
	beam.ParDo0(scope, printSquare, beam.Create(scope, 1, 2, 3))
	if _, err := beam.Run(context.Background(), *runners.Runner, pipeline); err != nil {
		log.Fatal(err)
	}
}
