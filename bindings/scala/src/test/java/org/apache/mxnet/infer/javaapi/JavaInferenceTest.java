package org.apache.mxnet.infer.javaapi;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.List;
import org.apache.mxnet.Context;
import org.apache.mxnet.DataBatch;
import org.apache.mxnet.DataDesc;
import org.apache.mxnet.MAE;
import org.apache.mxnet.MXNetError;
import org.apache.mxnet.NDArray;
import org.apache.mxnet.ResourceScope;
import org.apache.mxnet.Shape;
import org.apache.mxnet.Symbol;
import org.apache.mxnet.infer.Models;
import org.apache.mxnet.infer.Normalization;
import org.apache.mxnet.io.NDArrayIter;
import org.apache.mxnet.javaapi.Operators;
import org.apache.mxnet.module.FitParams;
import org.apache.mxnet.module.Module;
import org.apache.mxnet.optimizer.SGD;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class JavaInferenceTest {
  private static final List<Context> CPU = List.of(Context.cpu());

  @TempDir Path folder;

  private static List<DataDesc> input(int... sizes) {
    return List.of(new DataDesc("data", Shape.of(sizes)));
  }

  @Test
  void predictsFromArraysListsAndOperators() {
    try (var scope = new ResourceScope();
        var predictor = new Predictor(Models.linear(folder), input(1, 2), CPU, 0)) {
      assertArrayEquals(new float[] {3, 7, 0}, predictor.predict(new float[][] {{1, 1}})[0]);
      assertArrayEquals(new double[] {1, 3, 1}, predictor.predict(new double[][] {{1, 0}})[0]);
      assertEquals(List.of(List.of(2f, 4f, -1f)), predictor.predict(List.of(List.of(0f, 1f))));

      NDArray batch = Operators.ND.relu(NDArray.array(new float[] {-5, 1}, Shape.of(1, 2))).get();
      NDArray scores = predictor.predictWithNDArray(List.of(batch)).getFirst();
      assertEquals(1f, Operators.ND.argmax(scores).axis(1).get().toScalar());
    }
  }

  @Test
  void aPredictorMayLeaveItsScope() {
    Predictor kept;
    try (var scope = new ResourceScope()) {
      kept = scope.moveToOuterScope(new Predictor(Models.linear(folder), input(1, 2), CPU, 0));
    }
    assertArrayEquals(new float[] {3, 7, 0}, kept.predict(new float[][] {{1, 1}})[0]);
    kept.close();
    assertThrows(IllegalStateException.class, () -> kept.predict(new float[][] {{1, 1}}));
  }

  @Test
  void buildsIteratorsAndBatches() {
    try (var scope = new ResourceScope()) {
      NDArray x = NDArray.array(new float[] {1, 2, 3}, Shape.of(3));
      var builder = new NDArrayIter.Builder().addData("a", x).addData("b", x.add(10));
      var batches = builder.addLabel("y", x).setBatchSize(2).setLastBatchHandle("discard").build();
      assertEquals("b", batches.provideDataDesc().apply(1).name());
      assertArrayEquals(new float[] {11, 12}, batches.next().data().apply(1).toArray());
      assertFalse(batches.hasNext());

      var batch = new DataBatch.Builder().setData(x, x).setLabel(x).setPad(1).build();
      assertEquals(
          List.of(2, 1, 1), List.of(batch.data().size(), batch.label().size(), batch.pad()));
    }
  }

  @Test
  void aNativeErrorKeepsItsMessage() {
    try (var scope = new ResourceScope();
        var predictor = new Predictor(Models.linear(folder), input(1, 5), CPU, 0)) {
      var error = assertThrows(MXNetError.class, () -> predictor.predict(new float[1][5]));
      assertTrue(error.getMessage().contains("weight"), error.getMessage());
    }
  }

  @Test
  void classifiesAndDetects() {
    var unit = new Normalization(new float[] {0}, new float[] {255});
    try (var classifier = new ImageClassifier(Models.identity(folder), input(1, 3, 2, 2), CPU, 0);
        var detector =
            new ObjectDetector(
                Models.detector(folder, 1, true), input(1, 3, 8, 16), CPU, 1, null, unit)) {
      assertEquals(
          List.of(List.of(new Classification("7", 255), new Classification("0", 204))),
          classifier.classifyImage(Models.scene(2, 2), 2));
      var second = detector.imageObjectDetect(Models.scene(16, 8), 5).getFirst().get(1);
      assertEquals("0", second.getClassName());
      assertEquals(0.8f, second.getProbability(), 1e-5f);
      assertEquals(0.5f, second.getXMax(), 1e-5f);
    }
  }

  @Test
  void trains() {
    try (var scope = new ResourceScope()) {
      Symbol line = Operators.SYM.FullyConnected(Symbol.Variable("data"), null, null, 1).get();
      Symbol loss = Operators.SYM.LinearRegressionOutput(line, null).name("softmax").get();
      NDArray x = NDArray.array(new float[] {-1, 1}, Shape.of(2, 1));
      var points = new NDArrayIter(x, x.multiply(3), 2, false);
      Module module = new Module.Builder(loss).setContext(Context.cpu()).build();
      module.fit(points, 1, new FitParams().setOptimizer(new SGD(1, 0)).setEvalMetric(new MAE()));
      assertEquals(0, module.score(points, new MAE()).get()._2()[0], 1e-5f);
    }
  }
}
