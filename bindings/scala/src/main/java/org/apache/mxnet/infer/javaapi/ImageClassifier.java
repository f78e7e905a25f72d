package org.apache.mxnet.infer.javaapi;

import static org.apache.mxnet.infer.javaapi.Conversions.array;
import static org.apache.mxnet.infer.javaapi.Conversions.results;
import static org.apache.mxnet.infer.javaapi.Conversions.some;
import static org.apache.mxnet.infer.javaapi.Conversions.toScala;

import java.awt.image.BufferedImage;
import java.util.List;
import org.apache.mxnet.Context;
import org.apache.mxnet.DType;
import org.apache.mxnet.DataDesc;
import org.apache.mxnet.JavaForm;
import org.apache.mxnet.NDArray;
import org.apache.mxnet.infer.Normalization;
import scala.Option;
import scala.Tuple2;

/** {@link org.apache.mxnet.infer.ImageClassifier}, with a Java list of results for each image. */
public final class ImageClassifier extends JavaForm<org.apache.mxnet.infer.ImageClassifier> {
  public ImageClassifier(
      String modelPathPrefix, List<DataDesc> inputDescriptors, List<Context> contexts, int epoch) {
    this(modelPathPrefix, inputDescriptors, contexts, epoch, null, Normalization.Raw());
  }

  /** A {@code synsetPath} of null stands for synset.txt beside the model. */
  public ImageClassifier(
      String modelPathPrefix,
      List<DataDesc> inputDescriptors,
      List<Context> contexts,
      int epoch,
      String synsetPath,
      Normalization normalization) {
    super(
        new org.apache.mxnet.infer.ImageClassifier(
            modelPathPrefix, toScala(inputDescriptors), array(contexts), some(epoch),
            Option.apply(synsetPath), normalization));
  }

  public List<List<Classification>> classifyImage(BufferedImage image, int topK) {
    return classifyImageBatch(List.of(image), topK);
  }

  public List<List<Classification>> classifyImageBatch(List<BufferedImage> images, int topK) {
    var found = model().classifyImageBatch(toScala(images), some(topK), DType.Float32);
    return results(found, ImageClassifier::output);
  }

  public List<List<Classification>> classifyWithNDArray(List<NDArray> input, int topK) {
    var found = model().classifyWithNDArray(toScala(input), some(topK));
    return results(found, ImageClassifier::output);
  }

  public static BufferedImage loadImageFromFile(String path) {
    return org.apache.mxnet.infer.ImageClassifier.loadImageFromFile(path);
  }

  private static Classification output(Tuple2<String, Object> found) {
    return new Classification(found._1(), (Float) found._2());
  }
}
