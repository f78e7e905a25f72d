package org.apache.mxnet.infer.javaapi;

import static org.apache.mxnet.infer.javaapi.Conversions.array;
import static org.apache.mxnet.infer.javaapi.Conversions.some;
import static org.apache.mxnet.infer.javaapi.Conversions.toJava;
import static org.apache.mxnet.infer.javaapi.Conversions.toScala;

import java.util.List;
import java.util.stream.IntStream;
import org.apache.mxnet.Context;
import org.apache.mxnet.DataDesc;
import org.apache.mxnet.JavaForm;
import org.apache.mxnet.NDArray;

/** {@link org.apache.mxnet.infer.Predictor}, with Java's lists and arrays. */
public final class Predictor extends JavaForm<org.apache.mxnet.infer.Predictor> {
  public Predictor(
      String modelPathPrefix, List<DataDesc> inputDescriptors, List<Context> contexts, int epoch) {
    super(
        new org.apache.mxnet.infer.Predictor(
            modelPathPrefix, toScala(inputDescriptors), array(contexts), some(epoch)));
  }

  /** From a flat array for each input, to one for each output. Its length tells the batch size. */
  public float[][] predict(float[][] input) {
    return predictFlat(input).toArray(float[][]::new);
  }

  public double[][] predict(double[][] input) {
    return predictFlat(input).toArray(double[][]::new);
  }

  public List<List<Float>> predict(List<List<Float>> input) {
    float[][] outputs = predict(input.stream().map(Predictor::unboxed).toArray(float[][]::new));
    return List.of(outputs).stream().map(Predictor::boxed).toList();
  }

  /** The outputs are new arrays, which belong to the current scope. */
  public List<NDArray> predictWithNDArray(List<NDArray> input) {
    return toJava(model().predictWithNDArray(toScala(input)));
  }

  private List<Object> predictFlat(Object[] input) {
    return toJava(model().predict(toScala(List.of(input))));
  }

  private static float[] unboxed(List<Float> values) {
    float[] array = new float[values.size()];
    int index = 0;
    for (float value : values) {
      array[index++] = value;
    }
    return array;
  }

  private static List<Float> boxed(float[] values) {
    return IntStream.range(0, values.length).mapToObj(index -> values[index]).toList();
  }
}
