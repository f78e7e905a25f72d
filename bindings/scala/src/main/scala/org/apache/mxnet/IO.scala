package org.apache.mxnet

import org.apache.mxnet.io.MXDataIter

/** The native iterators. Their parameters are those of Python's `mx.io`, with `data_name` and
  * `label_name` for the names in the descriptions.
  */
object IO:
  def MNISTIter(params: Named[Any]): MXDataIter = createIterator("MNISTIter", params)
  def CSVIter(params: Named[Any]): MXDataIter = createIterator("CSVIter", params)
  def LibSVMIter(params: Named[Any]): MXDataIter = createIterator("LibSVMIter", params)
  def ImageRecordIter(params: Named[Any]): MXDataIter = createIterator("ImageRecordIter", params)

  def MNISTPack(params: Named[Any]): DataPack = createMXDataPack("MNISTIter", params)
  def CSVPack(params: Named[Any]): DataPack = createMXDataPack("CSVIter", params)
  def ImageRecordPack(params: Named[Any]): DataPack = createMXDataPack("ImageRecordIter", params)

  /** The names that `createIterator` knows. */
  def iteratorNames: Seq[String] = creators.keys.toSeq.sorted

  def createIterator(iterName: String, params: Named[Any]): MXDataIter =
    require(
      creators.contains(iterName),
      s"there is no iterator $iterName; expected one of ${iteratorNames.mkString(", ")}"
    )
    val texts = Operator.texts(Named.entries[Any](params)).toMap
    val (keys, values) = (texts - "data_name" - "label_name").toSeq.unzip
    val created = Native.get("MXDataIterCreateIter", creators(iterName), keys.size, keys, values)
    ResourceScope.using():
      MXDataIter(
        new NativeObject(Handle(created.pointer, "MXDataIterFree")) {},
        texts.getOrElse("data_name", "data"),
        texts.getOrElse("label_name", "softmax_label")
      )

  def createMXDataPack(iterName: String, params: Named[Any]): DataPack = new DataPack:
    override def iterator: DataIter = createIterator(iterName, params)

  private lazy val creators =
    Native.getPointers("MXListDataIters").map { creator =>
      val name = Copied(_.string)
      Native.call("MXDataIterGetIterInfo", creator, name, Out(), Out(), Out(), Out(), Out())
      name.value -> creator
    }.toMap
