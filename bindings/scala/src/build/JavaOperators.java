import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Writes the class {@code Operators}. Java has no default arguments, so it gets builders. */
final class JavaOperators {
  private static final String HEAD =
      """
      package org.apache.mxnet.javaapi;

      import java.util.Arrays;
      import java.util.List;
      import org.apache.mxnet.NDArray;
      import org.apache.mxnet.Shape;
      import org.apache.mxnet.Symbol;

      /**
       * Every operator, on arrays ({@link #ND}) or on symbols ({@link #SYM}). A method takes the
       * inputs, of which those that are null are left out, and the required parameters.
       */
      public final class Operators<T> {
        public static final Operators<NDArray> ND = new Operators<>(OperatorCall.ON_ARRAYS);
        public static final Operators<Symbol> SYM = new Operators<>(OperatorCall.ON_SYMBOLS);

        private final OperatorCall.Target<T> target;

        private Operators(OperatorCall.Target<T> target) {
          this.target = target;
        }

      """;

  static String source(List<Registry.Operator> operators) {
    var text = new StringBuilder(HEAD);
    text.append(builder("Call", List.of()));
    Set<String> builders = new HashSet<>(Set.of("Call"));
    Set<String> methods = new HashSet<>();
    for (var operator : operators) {
      var parameters = operator.parameters().stream();
      var free = parameters.filter(p -> !p.name().equals(operator.counter())).toList();
      var optional = free.stream().filter(p -> !p.isRequired()).toList();
      String builder = optional.isEmpty() ? "Call" : operator.name() + "_Call";
      if (builders.add(builder)) text.append(builder(builder, optional));
      // `_random_uniform` is `random_uniform`, which may be a public name of it too.
      String name = operator.spelling().replaceFirst("^_", "");
      var required = free.stream().filter(Registry.Argument::isRequired).toList();
      if (methods.add(name)) text.append(method(operator, name, builder, required));
    }
    return text.append("}\n").toString();
  }

  private static String builder(String name, List<Registry.Argument> optional) {
    var text = new StringBuilder();
    text.append("  public static final class %s<T> extends OperatorCall<T, %1$s<T>> {\n");
    text.append("    %1$s(Target<T> target, String operator, List<T> inputs) {\n");
    text.append("      super(target, operator, inputs);\n    }\n");
    text = new StringBuilder(text.toString().formatted(name));
    for (var parameter : optional) {
      text.append(Generate.comment("    ", Stream.of(escaped(parameter.described()))));
      text.append("    public " + name + "<T> " + parameter.name() + "(" + type(parameter));
      text.append(" value) { return set(\"" + parameter.name() + "\", value); }\n");
    }
    return text.append("  }\n").toString();
  }

  private static String method(
      Registry.Operator operator, String name, String builder, List<Registry.Argument> required) {
    List<String> declared = new ArrayList<>();
    List<String> docs = new ArrayList<>(List.of(operator.doc(), ""));
    for (var argument : Stream.concat(operator.inputs().stream(), required.stream()).toList()) {
      declared.add(type(argument) + " " + argument.name());
      docs.add("@param " + argument.name() + " " + argument.described());
    }
    String inputs = operator.inputs().stream().map(Registry.Argument::name).collect(joining(", "));
    if (!operator.isVariadic()) inputs = "Arrays.<T>asList(" + inputs + ")";
    String settings =
        required.stream().map(p -> ".set(\"%s\", %1$s)".formatted(p.name())).collect(joining());
    return Generate.comment("  ", docs.stream().map(JavaOperators::escaped))
        + ("  public " + builder + "<T> " + name + "(" + String.join(", ", declared) + ") {\n")
        + ("    return new " + builder + "<T>(target, \"" + operator.spelling() + "\", ")
        + (inputs + ")" + settings + ";\n  }\n");
  }

  private static String type(Registry.Argument argument) {
    if (argument.isInput()) return argument.isList() ? "List<T>" : "T";
    String kind = argument.kind();
    return switch (kind.startsWith("{") ? "string" : kind) {
      case "boolean", "double" -> kind;
      case "int" -> "long";
      case "string" -> "String";
      case "Shape(tuple)" -> "Shape";
      case "tuple of <double>" -> "double[]";
      case "tuple of <int or None>" -> "List<Integer>";
      default -> throw new IllegalArgumentException("no Java type for " + argument);
    };
  }

  private static String escaped(String doc) {
    return doc.replace("&", "&amp;").replace("<", "&lt;").replace("\\", "&#92;");
  }
}
