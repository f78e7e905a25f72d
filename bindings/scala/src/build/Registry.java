import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Reads the operators from libmxnet.so. */
final class Registry {
  /** An input or a parameter. {@code type} is as in docs/c.md. */
  record Argument(String name, String type, String doc) {
    boolean isInput() {
      return type.startsWith("NDArray");
    }

    boolean isList() {
      return type.endsWith("[]");
    }

    boolean isRequired() {
      return type.endsWith(", required");
    }

    /** The type alone, such as "int". */
    String kind() {
      return type.replaceFirst("( or None)?, (required|optional).*", "");
    }

    /** The documentation, with the choices and the default. */
    String described() {
      String choices = type.startsWith("{") ? " One of " + kind() + "." : "";
      String[] parts = type.split(", default=", 2);
      if (parts.length == 2 && type.startsWith("boolean")) {
        parts[1] = parts[1].replace("1", "true").replace("0", "false");
      }
      return doc + choices + (parts.length == 2 ? " By default " + parts[1] + "." : "");
    }
  }

  /** An operator under one of its names. {@code counter} is the parameter that counts inputs. */
  record Operator(
      String spelling, String name, String doc, List<Argument> arguments, String counter) {
    static final List<String> MODULES = List.of("random", "contrib", "image", "linalg");

    /** "api" if the spelling is public, or the module that its prefix names, or else null. */
    String module() {
      if (!spelling.startsWith("_")) return "api";
      var named = MODULES.stream().filter(module -> spelling.startsWith("_" + module + "_"));
      return named.findAny().orElse(null);
    }

    String nameInModule() {
      return module().equals("api") ? spelling : spelling.substring(module().length() + 2);
    }

    boolean isVariadic() {
      return arguments.stream().anyMatch(Argument::isList);
    }

    List<Argument> inputs() {
      Stream<Argument> inputs = arguments.stream().filter(Argument::isInput);
      return (isVariadic() ? inputs.limit(1) : inputs).toList();
    }

    List<Argument> parameters() {
      return arguments.stream().filter(argument -> !argument.isInput()).toList();
    }
  }

  private final Arena arena = Arena.global();
  private final Map<String, MethodHandle> functions = new HashMap<>();
  private final SymbolLookup library;

  Registry() {
    String file = System.getenv().getOrDefault("MXNET_LIBRARY_PATH", "");
    library = SymbolLookup.libraryLookup(file.isEmpty() ? "libmxnet.so" : file, arena);
  }

  /** Those that belong to a module, by each of their names, sorted. */
  List<Operator> operators() throws Throwable {
    MemorySegment[] list = call("MXListAllOpNames", null, 2);
    List<Operator> operators = new ArrayList<>();
    for (String spelling : strings(list[1], list[0]).stream().sorted().toList()) {
      MemorySegment handle = call("NNGetOpHandle", arena.allocateFrom(spelling), 1)[0];
      MemorySegment[] info = call("MXSymbolGetAtomicSymbolInfo", handle.get(ADDRESS, 0), 8);
      List<String> names = strings(info[3], info[2]);
      List<String> types = strings(info[4], info[2]);
      List<String> docs = strings(info[5], info[2]);
      List<Argument> arguments = new ArrayList<>();
      for (int i = 0; i < names.size(); i++) {
        arguments.add(new Argument(names.get(i), types.get(i), docs.get(i)));
      }
      var operator =
          new Operator(spelling, text(info[0], 0), text(info[1], 0), arguments, text(info[6], 0));
      if (operator.module() != null) operators.add(operator);
    }
    return operators;
  }

  /** Calls a function that takes one pointer or none, and then the places of its results. */
  private MemorySegment[] call(String name, MemorySegment input, int resultCount) throws Throwable {
    var results = Stream.generate(() -> arena.allocate(ADDRESS)).limit(resultCount).toList();
    var arguments = Stream.concat(Stream.ofNullable(input), results.stream()).toList();
    MethodHandle function = functions.computeIfAbsent(name, _ -> link(name, arguments.size()));
    if ((int) function.invokeWithArguments(arguments) != 0) {
      throw new IllegalStateException(name + " failed");
    }
    return results.toArray(MemorySegment[]::new);
  }

  private MethodHandle link(String name, int count) {
    var pointers = Collections.nCopies(count, ADDRESS).toArray(MemoryLayout[]::new);
    return Linker.nativeLinker()
        .downcallHandle(library.findOrThrow(name), FunctionDescriptor.of(JAVA_INT, pointers));
  }

  private static String text(MemorySegment pointers, int index) {
    return pointers.getAtIndex(ADDRESS, index).reinterpret(Long.MAX_VALUE).getString(0);
  }

  private static List<String> strings(MemorySegment list, MemorySegment count) {
    MemorySegment pointers = list.get(ADDRESS, 0).reinterpret(Long.MAX_VALUE);
    List<String> strings = new ArrayList<>();
    for (int i = 0; i < count.get(JAVA_INT, 0); i++) strings.add(text(pointers, i));
    return strings;
  }
}
