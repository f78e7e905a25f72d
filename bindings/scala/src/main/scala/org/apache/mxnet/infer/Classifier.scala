package org.apache.mxnet
package infer

import java.awt.image.BufferedImage

/** Names the scores in a model's first output. The first four arguments are a [[Predictor]]'s.
  *
  * The names are the lines of `synsetPath`, or of synset.txt beside the model, or else the classes'
  * numbers. With a `topK`, results are the highest scores, best first; with none, every class's in
  * the model's order. Any number of threads may share one.
  */
class Classifier(
    modelPathPrefix: String,
    inputDescriptors: IndexedSeq[DataDesc],
    contexts: Array[Context] = Array(Context.cpu()),
    epoch: Option[Int] = Some(0),
    synsetPath: Option[String] = None
) extends NativeResource:
  private val synset = Synset.of(modelPathPrefix, synsetPath)
  protected[infer] val predictor: Predictor =
    own(new Predictor(modelPathPrefix, inputDescriptors, contexts, epoch))

  /** For one example, as flat arrays of `Float` or `Double`. */
  def classify[T](input: IndexedSeq[Array[T]], topK: Option[Int] = None): IndexedSeq[(String, T)] =
    ResourceScope.using():
      val scores = predictor.predictWithNDArray(predictor.shaped(input)).head
      require(scores.shape(0) == 1, s"got ${scores.shape(0)} examples; use classifyWithNDArray")
      val values = Predictor.valuesLike(input.head, scores)
      ranked(scores.toFloat64Array, topK).map(id => synset(id) -> values(id))

  /** For each example of a batch. */
  def classifyWithNDArray(
      input: IndexedSeq[NDArray],
      topK: Option[Int] = None
  ): IndexedSeq[IndexedSeq[(String, Float)]] = ResourceScope.using():
    val scores = predictor.predictWithNDArray(input).head
    scores.toFloat64Array.grouped(scores.shape.drop(1).product).toVector.map: row =>
      ranked(row, topK).map(id => synset(id) -> row(id).toFloat)

  private def ranked(scores: Array[Double], topK: Option[Int]): IndexedSeq[Int] =
    synset.requireSize(scores.length)
    if topK.isEmpty then scores.indices else best(scores.indices, topK)(scores(_))

/** A [[Classifier]] of images, which it resizes to its one input, NCHW or NHWC, in RGB or grey. */
class ImageClassifier(
    modelPathPrefix: String,
    inputDescriptors: IndexedSeq[DataDesc],
    contexts: Array[Context] = Array(Context.cpu()),
    epoch: Option[Int] = Some(0),
    synsetPath: Option[String] = None,
    normalization: Normalization = Normalization.Raw
) extends Classifier(modelPathPrefix, inputDescriptors, contexts, epoch, synsetPath):
  private val input = ImageInput(predictor.inputs, normalization)

  def outputShapes: IndexedSeq[(String, Shape)] = predictor.outputShapes

  /** A list of one result. `dType` is that of the pixels, before they take the input's. */
  def classifyImage(
      inputImage: BufferedImage,
      topK: Option[Int] = None,
      dType: DType = DType.Float32
  ): IndexedSeq[IndexedSeq[(String, Float)]] = classifyImageBatch(Seq(inputImage), topK, dType)

  /** A result for each image. They may differ in size and kind. */
  def classifyImageBatch(
      inputBatch: Iterable[BufferedImage],
      topK: Option[Int] = None,
      dType: DType = DType.Float32
  ): IndexedSeq[IndexedSeq[(String, Float)]] = ResourceScope.using():
    if inputBatch.isEmpty then Vector.empty
    else classifyWithNDArray(Vector(input.batch(inputBatch, dType)), topK)

object ImageClassifier:
  /** Reads a file as Python's `mx.image.imread` does: in RGB, and upright by its EXIF tag. */
  def loadImageFromFile(inputImagePath: String): BufferedImage =
    ResourceScope.using()(Image.toImage(Image.imRead(inputImagePath)))

  def loadInputBatch(inputImagePaths: Seq[String]): Seq[BufferedImage] =
    inputImagePaths.map(loadImageFromFile)

  /** An RGB copy, resized bilinearly. */
  def reshapeImage(img: BufferedImage, newWidth: Int, newHeight: Int): BufferedImage =
    ResourceScope.using()(Image.toImage(ImageInput.resized(img, newWidth, newHeight)))

  /** Values from 0 to 255, of the shape (channels, height, width), or that with a 1 in front. */
  def bufferedImageToPixels(
      resizedImage: BufferedImage,
      inputImageShape: Shape,
      dType: DType = DType.Float32
  ): NDArray = ResourceScope.using():
    val shape = if inputImageShape.length == 3 then Shape(1) ++ inputImageShape else inputImageShape
    val input = ImageInput(Vector(DataDesc("image", shape, dType, Layout.NCHW)), Normalization.Raw)
    input.batch(Seq(resizedImage), dType).reshape(inputImageShape)

/** The `topK` items with the highest scores, or all, best first. */
private def best[A](items: IndexedSeq[A], topK: Option[Int])(score: A => Double): IndexedSeq[A] =
  require(topK.forall(_ >= 0), s"topK must be 0 or more, got ${topK.mkString}")
  items.sortBy(item => -score(item)).take(topK.getOrElse(items.size))
