package org.apache.mxnet.infer.javaapi;

import java.util.List;
import java.util.function.Function;
import org.apache.mxnet.Context;
import scala.Option;
import scala.Tuple2;
import scala.collection.immutable.IndexedSeq;
import scala.jdk.javaapi.CollectionConverters;

/** Between Java's collections and Scala's. */
final class Conversions {
  private Conversions() {}

  static <T> IndexedSeq<T> toScala(List<T> items) {
    return CollectionConverters.asScala(items).toIndexedSeq();
  }

  static <T> List<T> toJava(IndexedSeq<T> items) {
    return List.copyOf(CollectionConverters.asJava(items));
  }

  static Context[] array(List<Context> contexts) {
    return contexts.toArray(Context[]::new);
  }

  static Option<Object> some(int number) {
    return Option.apply(number);
  }

  /** For each example, its named results. */
  static <T, R> List<List<R>> results(
      IndexedSeq<IndexedSeq<Tuple2<String, T>>> examples, Function<Tuple2<String, T>, R> convert) {
    return toJava(examples).stream()
        .map(example -> toJava(example).stream().map(convert).toList())
        .toList();
  }
}
