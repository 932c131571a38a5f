package joist.cases;

import java.util.List;
import java.util.stream.StreamSupport;

/** Turns Beam's lazy iterables into lists, which can be compared and printed. */
final class Lists {
  private Lists() {}

  static <T> List<T> of(Iterable<T> elements) {
    return StreamSupport.stream(elements.spliterator(), false).toList();
  }

  static <T extends Comparable<T>> List<T> sorted(Iterable<T> elements) {
    return of(elements).stream().sorted().toList();
  }
}
