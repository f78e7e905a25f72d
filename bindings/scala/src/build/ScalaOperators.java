import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Writes the Scala functions of every operator, for {@code NDArray} or for {@code Symbol}. */
record ScalaOperators(String operand) {
  private static final Set<String> KEYWORDS =
      Set.of("end", "export", "given", "lazy", "match", "object", "then", "type", "val", "var");

  String source(List<Registry.Operator> operators) {
    var text = new StringBuilder("package org.apache.mxnet\n\n");
    text.append("/** The operators of [[" + operand + "]]. */\n");
    text.append("abstract class " + operand + "Base private[mxnet] ()");
    text.append(" extends OperandFunctions[" + operand + "]:\n");
    var modules = Stream.concat(Stream.of("api"), Registry.Operator.MODULES.stream()).toList();
    for (String module : modules) {
      text.append("  val " + module + ": " + className(module));
      text.append(" = new " + className(module) + "\n");
    }
    for (var operator : in("api", operators)) {
      text.append(Generate.comment("  ", Stream.of(escaped(operator.doc()))));
      text.append("  def " + identifier(operator.spelling()) + ": " + operand + "Function");
      text.append(" = new " + operand + "Function(\"" + operator.spelling() + "\")\n");
    }
    for (String module : modules) {
      text.append("\nfinal class " + className(module) + " private[mxnet] ():\n");
      for (var operator : in(module, operators)) text.append(function(operator));
    }
    return text.toString();
  }

  private static List<Registry.Operator> in(String module, List<Registry.Operator> operators) {
    return operators.stream().filter(operator -> operator.module().equals(module)).toList();
  }

  private String className(String module) {
    String title = Character.toUpperCase(module.charAt(0)) + module.substring(1);
    return operand + (module.equals("api") ? "" : title) + "API";
  }

  private String function(Registry.Operator operator) {
    boolean onArrays = operand.equals("NDArray");
    List<String> declared = new ArrayList<>();
    List<String> docs = new ArrayList<>(List.of(operator.doc(), ""));
    List<String> passed = new ArrayList<>(List.of('"' + operator.spelling() + '"'));
    passed.add(onArrays ? "out" : "name, attr");

    String single = onArrays ? "NDArray" : "Option[Symbol] = None";
    for (var input : operator.inputs()) {
      String type = input.isList() ? "Array[" + operand + "]" : single;
      declared.add(identifier(input.name()) + ": " + type);
      docs.add("@param " + input.name() + " " + input.doc());
    }
    String inputs =
        operator.inputs().stream().map(input -> identifier(input.name())).collect(joining(", "));
    String gather = onArrays ? "Operator.arrays(" : "Operator.symbols(";
    passed.add(operator.isVariadic() ? inputs : gather + inputs + ")");

    for (var parameter : operator.parameters()) {
      String name = identifier(parameter.name());
      String key = '"' + parameter.name() + "\", ";
      if (parameter.name().equals(operator.counter())) {
        declared.add(name + ": Int = 0");
        docs.add("@param " + parameter.name() + " The number of inputs, or 0 to count them.");
        passed.add(key + "Operator.counted(" + name + ")");
      } else {
        String type = type(parameter);
        declared.add(name + ": " + (parameter.isRequired() ? type : "Option[" + type + "] = None"));
        docs.add("@param " + parameter.name() + " " + parameter.described());
        passed.add(key + name);
      }
    }
    declared.add(
        onArrays
            ? "out: Option[NDArray] = None"
            : "name: String = null, attr: Map[String, String] = null");
    return Generate.comment("  ", docs.stream().map(ScalaOperators::escaped))
        + ("  def " + identifier(operator.nameInModule()) + "(" + String.join(", ", declared) + ")")
        + (onArrays ? ": NDArrayFuncReturn =\n" : ": Symbol =\n")
        + (onArrays ? "    Operator.onArrays(" : "    Operator.onSymbols(")
        + (String.join(", ", passed) + ")\n");
  }

  private static String type(Registry.Argument parameter) {
    String kind = parameter.kind();
    if (kind.startsWith("{")) return kind.contains("'float32'") ? "String | DType" : "String";
    return switch (kind) {
      case "boolean" -> "Boolean";
      case "int" -> "Int";
      case "double" -> parameter.isRequired() ? "Double" : "Real";
      case "string" -> parameter.name().equals("ctx") ? "String | Context" : "String";
      case "Shape(tuple)" -> "Shape";
      case "tuple of <double>" -> "Seq[Real]";
      case "tuple of <int or None>" -> "Shape | Seq[Option[Int]]";
      default -> throw new IllegalArgumentException("no Scala type for " + parameter);
    };
  }

  private static String identifier(String name) {
    // A colon would become part of a name that ends in an underscore.
    return KEYWORDS.contains(name) || name.endsWith("_") ? '`' + name + '`' : name;
  }

  private static String escaped(String doc) {
    return doc.replace("$", "\\$");
  }
}
