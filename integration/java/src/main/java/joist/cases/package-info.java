/**
 * Small pipelines, each with the result that the model requires. They are JUnit cases, and run in
 * whichever environment their options name, so their functions share no memory with the case.
 */
package joist.cases;
