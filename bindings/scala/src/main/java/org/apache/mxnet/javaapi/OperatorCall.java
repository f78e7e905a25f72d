package org.apache.mxnet.javaapi;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.mxnet.NDArray;
import org.apache.mxnet.Symbol;
import scala.jdk.javaapi.CollectionConverters;

/**
 * A call from {@link Operators}, to which optional parameters are added before it is made.
 *
 * @param <T> {@link NDArray} or {@link Symbol}
 * @param <Self> the builder of the particular operator
 */
public abstract class OperatorCall<T, Self> {
  interface Target<T> {
    T first(OperatorCall<T, ?> call);

    List<T> all(OperatorCall<T, ?> call);
  }

  static final Target<NDArray> ON_ARRAYS =
      new Target<>() {
        @Override
        public NDArray first(OperatorCall<NDArray, ?> call) {
          return all(call).getFirst();
        }

        @Override
        public List<NDArray> all(OperatorCall<NDArray, ?> call) {
          if (call.name != null || !call.attributes.isEmpty()) {
            throw new IllegalArgumentException("an array has no name and no attributes");
          }
          var outputs = toScala(call.outputs);
          return List.of(
              NDArray.invoke(call.operator, toScala(call.inputs), toScala(call.parameters), outputs)
                  .arr());
        }
      };

  static final Target<Symbol> ON_SYMBOLS =
      new Target<>() {
        @Override
        public Symbol first(OperatorCall<Symbol, ?> call) {
          if (!call.outputs.isEmpty()) {
            throw new IllegalArgumentException("a symbol has no memory to write into");
          }
          return Symbol.create(
              call.operator,
              toScala(call.inputs),
              toScala(call.parameters),
              call.name,
              toScala(call.attributes));
        }

        @Override
        public List<Symbol> all(OperatorCall<Symbol, ?> call) {
          try (Symbol node = first(call)) {
            return IntStream.range(0, node.listOutputs().size()).mapToObj(node::get).toList();
          }
        }
      };

  private final Target<T> target;
  private final String operator;
  private final List<T> inputs;
  private final Map<String, Object> parameters = new LinkedHashMap<>();
  private final Map<String, String> attributes = new LinkedHashMap<>();
  private final List<T> outputs = new ArrayList<>();
  private String name;

  OperatorCall(Target<T> target, String operator, List<T> inputs) {
    this.target = target;
    this.operator = operator;
    this.inputs = inputs;
  }

  /** Makes the call, and gives the first array, or the symbol with all its outputs. */
  public final T get() {
    return target.first(this);
  }

  /** Makes the call, and gives each output. */
  public final List<T> getAll() {
    return target.all(this);
  }

  /** Adds an array to write into. */
  public final Self out(T array) {
    outputs.add(array);
    return self();
  }

  /** Names the symbol. */
  public final Self name(String name) {
    this.name = name;
    return self();
  }

  /** Gives the symbol an attribute. */
  public final Self attr(String key, String value) {
    attributes.put(key, value);
    return self();
  }

  final Self set(String key, Object value) {
    parameters.put(key, value);
    return self();
  }

  @SuppressWarnings("unchecked")
  private Self self() {
    return (Self) this;
  }

  private static <A> scala.collection.immutable.Seq<A> toScala(List<A> list) {
    return CollectionConverters.asScala(list).toList();
  }

  private static <A> scala.collection.immutable.Map<String, A> toScala(Map<String, A> map) {
    return scala.collection.immutable.Map.from(CollectionConverters.asScala(map));
  }
}
