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
import org.apache.mxnet.Shape;
import org.apache.mxnet.infer.Normalization;
import scala.Option;
import scala.Tuple2;

/** {@link org.apache.mxnet.infer.ObjectDetector}, with a Java list of results for each image. */
public final class ObjectDetector extends JavaForm<org.apache.mxnet.infer.ObjectDetector> {
  public ObjectDetector(
      String modelPathPrefix, List<DataDesc> inputDescriptors, List<Context> contexts, int epoch) {
    this(modelPathPrefix, inputDescriptors, contexts, epoch, null, Normalization.Raw());
  }

  /** A {@code synsetPath} of null stands for synset.txt beside the model. */
  public ObjectDetector(
      String modelPathPrefix,
      List<DataDesc> inputDescriptors,
      List<Context> contexts,
      int epoch,
      String synsetPath,
      Normalization normalization) {
    super(
        new org.apache.mxnet.infer.ObjectDetector(
            modelPathPrefix, toScala(inputDescriptors), array(contexts), some(epoch),
            Option.apply(synsetPath), normalization));
  }

  public List<List<ObjectDetectorOutput>> imageObjectDetect(BufferedImage image, int topK) {
    return imageBatchObjectDetect(List.of(image), topK);
  }

  public List<List<ObjectDetectorOutput>> imageBatchObjectDetect(
      List<BufferedImage> images, int topK) {
    var found = model().imageBatchObjectDetect(toScala(images), some(topK));
    return results(found, ObjectDetector::output);
  }

  public List<List<ObjectDetectorOutput>> objectDetectWithNDArray(List<NDArray> input, int topK) {
    var found = model().objectDetectWithNDArray(toScala(input), some(topK));
    return results(found, ObjectDetector::output);
  }

  public static BufferedImage loadImageFromFile(String path) {
    return ImageClassifier.loadImageFromFile(path);
  }

  public static BufferedImage reshapeImage(BufferedImage image, int width, int height) {
    return org.apache.mxnet.infer.ImageClassifier.reshapeImage(image, width, height);
  }

  public static NDArray bufferedImageToPixels(BufferedImage image, Shape shape) {
    return org.apache.mxnet.infer.ImageClassifier.bufferedImageToPixels(
        image, shape, DType.Float32);
  }

  private static ObjectDetectorOutput output(Tuple2<String, float[]> found) {
    return new ObjectDetectorOutput(found._1(), found._2());
  }
}
