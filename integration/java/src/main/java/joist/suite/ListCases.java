package joist.suite;

import io.github.classgraph.AnnotationClassRef;
import io.github.classgraph.AnnotationInfo;
import io.github.classgraph.ClassGraph;
import io.github.classgraph.ClassInfo;
import io.github.classgraph.MethodInfo;
import io.github.classgraph.ScanResult;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.Test;
import org.junit.experimental.categories.Category;

/**
 * Prints a line for each JUnit case in the jar that its argument names: {@code CLASS.METHOD}, and
 * then the case's categories. It loads none of the classes, so it runs none of their code.
 */
public final class ListCases {
  private ListCases() {}

  public static void main(String[] args) {
    ClassGraph graph = new ClassGraph().overrideClasspath(args[0]);
    try (ScanResult jar = graph.enableMethodInfo().enableAnnotationInfo().scan()) {
      for (ClassInfo type : jar.getAllStandardClasses().filter(type -> !type.isAbstract())) {
        for (MethodInfo method : type.getMethodInfo().filter(m -> m.hasAnnotation(Test.class))) {
          String categories = String.join(" ", categories(type, method));
          System.out.println(type.getName() + "." + method.getName() + " " + categories);
        }
      }
    }
  }

  private static List<String> categories(ClassInfo type, MethodInfo method) {
    return Stream.of(
            type.getAnnotationInfo(Category.class), method.getAnnotationInfo(Category.class))
        .filter(Objects::nonNull)
        .flatMap(ListCases::simpleNames)
        .toList();
  }

  private static Stream<String> simpleNames(AnnotationInfo category) {
    return Arrays.stream((Object[]) category.getParameterValues().getValue("value"))
        .map(value -> ((AnnotationClassRef) value).getName())
        .map(name -> name.substring(name.lastIndexOf('.') + 1));
  }
}
