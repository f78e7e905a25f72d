package org.apache.mxnet.javaapi;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.mxnet.Context;
import org.apache.mxnet.DType;
import org.apache.mxnet.Executor;
import org.apache.mxnet.MXNetError;
import org.apache.mxnet.NDArray;
import org.apache.mxnet.ResourceScope;
import org.apache.mxnet.Shape;
import org.apache.mxnet.SparseFormat;
import org.apache.mxnet.Symbol;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CoreFromJavaTest {
  @Test
  void javasCollectionsAreTaken(@TempDir Path folder) {
    NDArray kept;
    Executor executor;
    try (var scope = new ResourceScope()) {
      Symbol sum = Symbol.Variable("a").add(Symbol.Variable("b").multiply(10));
      var ones = NDArray.ones(Shape.of(2));
      executor = sum.bind(Context.cpu(), Map.of("a", ones, "b", ones.add(1)));
      executor.forward();
      String file = folder.resolve("out.params").toString();
      NDArray.save(file, List.of(executor.outputs()[0].asType(DType.Int32)));
      kept = scope.moveToOuterScope(NDArray.load2Array(file)[0]);
    }
    assertTrue(executor.isDisposed());
    assertEquals(DType.Int32, kept.dtype());
    assertArrayEquals(new int[] {21, 21}, kept.toIntArray());
    var error = assertThrows(MXNetError.class, () -> kept.reshape(Shape.of(3)));
    assertTrue(error.getMessage().contains("(3,)"), error.getMessage());
    kept.close();
  }

  @Test
  void constantsAreSetEvenIfScalaUsedThemFirst() throws Exception {
    var places =
        Stream.of(DType.class, scala.Option.class, scala.runtime.LazyVals.class)
            .map(type -> type.getProtectionDomain().getCodeSource().getLocation());
    try (var fresh = new URLClassLoader(places.toArray(URL[]::new), null)) {
      for (var entry : Map.of(DType.class, "Int8", SparseFormat.class, "CSR").entrySet()) {
        String name = entry.getKey().getName();
        Class.forName(name + "$", true, fresh);
        Object constant = fresh.loadClass(name).getField(entry.getValue()).get(null);
        assertTrue(entry.getValue().equalsIgnoreCase(String.valueOf(constant)), name);
      }
    }
  }
}
