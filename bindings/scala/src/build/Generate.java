import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** The build's first step: {@code java Generate.java OUTPUT_FOLDER MANUAL}. */
public final class Generate {
  public static void main(String[] arguments) throws Throwable {
    Path main = Path.of(arguments[0], "main");
    var operators = new Registry().operators();
    write(main.resolve("NDArrayBase.scala"), new ScalaOperators("NDArray").source(operators));
    write(main.resolve("SymbolBase.scala"), new ScalaOperators("Symbol").source(operators));
    write(main.resolve("Operators.java"), JavaOperators.source(operators));

    Path test = Path.of(arguments[0], "test");
    var manual = new Manual(Files.readString(Path.of(arguments[1])));
    write(test.resolve("ScalaManualTest.scala"), manual.scalaTests());
    write(test.resolve("JavaManualTest.java"), manual.javaTests());
  }

  /** A documentation comment. Scala nests comments, so neither mark may appear inside. */
  static String comment(String indent, Stream<String> paragraphs) {
    return paragraphs
        .flatMap(text -> Stream.of(text.split("\n", -1)))
        .map(line -> line.replace("*/", "* /").replace("/*", "/ *"))
        .collect(joining("\n" + indent + " * ", indent + "/** ", " */\n"));
  }

  private static void write(Path file, String source) throws IOException {
    String text = "// Written by src/build/Generate.java. Do not edit.\n" + source;
    if (Files.exists(file) && Files.readString(file).equals(text)) return;
    Files.createDirectories(file.getParent());
    Files.writeString(file, text);
  }
}
