package org.apache.mxnet
package infer

import java.awt.image.BufferedImage

/** Finds objects with a model such as SSD. Its arguments are an [[ImageClassifier]]'s.
  *
  * The model gives either one array (images, objects, 6) of class, score and box, as
  * `MultiBoxDetection` does, or GluonCV's three arrays of classes, scores and boxes in pixels.
  * Either way an object is its class's name with `Array(score, xmin, ymin, xmax, ymax)`, in shares
  * of the image's width and height, and the best come first. Any number of threads may share one.
  */
class ObjectDetector(
    modelPathPrefix: String,
    inputDescriptors: IndexedSeq[DataDesc],
    contexts: Array[Context] = Array(Context.cpu()),
    epoch: Option[Int] = Some(0),
    synsetPath: Option[String] = None,
    normalization: Normalization = Normalization.Raw
) extends NativeResource:
  private val synset = Synset.of(modelPathPrefix, synsetPath)
  private val predictor = own(new Predictor(modelPathPrefix, inputDescriptors, contexts, epoch))
  private val images = ImageInput(predictor.inputs, normalization)

  /** A list of one result. */
  def imageObjectDetect(
      inputImage: BufferedImage,
      topK: Option[Int] = None
  ): IndexedSeq[IndexedSeq[(String, Array[Float])]] = imageBatchObjectDetect(Seq(inputImage), topK)

  /** A result for each image. They may differ in size and kind. */
  def imageBatchObjectDetect(
      inputBatch: Iterable[BufferedImage],
      topK: Option[Int] = None
  ): IndexedSeq[IndexedSeq[(String, Array[Float])]] = ResourceScope.using():
    if inputBatch.isEmpty then Vector.empty
    else objectDetectWithNDArray(Vector(images.batch(inputBatch, DType.Float32)), topK)

  /** A result for each image of a batch that is ready for the model: it is not normalized again. */
  def objectDetectWithNDArray(
      input: IndexedSeq[NDArray],
      topK: Option[Int] = None
  ): IndexedSeq[IndexedSeq[(String, Array[Float])]] = ResourceScope.using():
    val table = rows(predictor.predictWithNDArray(input))
    val (values, slots) = (table.toArray, table.shape(1))
    Vector.tabulate(table.shape(0)): image =>
      // An empty slot has the class -1.
      val starts = (image * slots * 6 until (image + 1) * slots * 6 by 6).filter(values(_) >= 0)
      best(starts, topK)(start => values(start + 1)).map: start =>
        synset(values(start).toInt) -> values.slice(start + 1, start + 6)

  private def rows(outputs: IndexedSeq[NDArray]): NDArray =
    val columns = outputs.map(_.shape).map(shape => if shape.length == 3 then shape(2) else 0)
    if columns == Seq(1, 1, 4) then
      val (width, height) = (images.width.toFloat, images.height.toFloat)
      val joined = NDArray.concatenate(outputs.map(_.asType(DType.Float32)), 2)
      joined / NDArray.array(Array(1f, 1f, width, height, width, height), Shape(6), joined.context)
    else
      // A symbol that was saved for training has its losses beside the detections.
      require(
        columns.count(_ == 6) == 1,
        s"the model's outputs have the shapes ${outputs.map(_.shape).mkString(", ")}; a " +
          "detector's are (N,K,6), or else (N,K,1), (N,K,1) and (N,K,4)"
      )
      outputs(columns.indexOf(6))
