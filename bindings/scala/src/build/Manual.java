import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** Turns each block of code in the manual into a test. */
record Manual(String markdown) {
  /** Imports hold for every block, as a reader assumes. */
  String scalaTests() {
    var text = new StringBuilder("package manual\n\n" + imports("scala") + "\n");
    text.append("class ScalaManualTest:\n");
    List<String> bodies = bodies("scala");
    for (int i = 0; i < bodies.size(); i++) {
      text.append("  @org.junit.jupiter.api.Test def block" + (i + 1) + "(): Unit =\n");
      text.append(bodies.get(i));
    }
    return text.toString();
  }

  String javaTests() {
    var text = new StringBuilder("package manual;\n\n" + imports("java") + "\n");
    text.append("class JavaManualTest {\n");
    List<String> bodies = bodies("java");
    for (int i = 0; i < bodies.size(); i++) {
      text.append("  @org.junit.jupiter.api.Test\n");
      text.append("  void block" + (i + 1) + "() throws Exception {\n");
      text.append(bodies.get(i) + "  }\n");
    }
    return text.append("}\n").toString();
  }

  private String imports(String language) {
    var lines = blocks(language).stream().flatMap(String::lines);
    return lines.filter(Manual::isImport).distinct().collect(joining("\n", "", "\n"));
  }

  private List<String> bodies(String language) {
    List<String> bodies = new ArrayList<>();
    for (String block : blocks(language)) {
      bodies.add(block.lines().filter(line -> !isImport(line)).collect(joining("\n")).indent(4));
    }
    return bodies;
  }

  private static boolean isImport(String line) {
    return line.startsWith("import ");
  }

  private List<String> blocks(String language) {
    var fenced = Pattern.compile("(?ms)^```" + language + "\n(.*?)^```$");
    var blocks = fenced.matcher(markdown).results().map(match -> match.group(1)).toList();
    if (blocks.isEmpty()) throw new IllegalStateException("the manual has no " + language);
    return blocks;
  }
}
