package org.apache.mxnet.infer.javaapi;

/** An object that was found. Its box is in shares of the image's width and height. */
public final class ObjectDetectorOutput {
  private final String className;
  private final float[] values;

  ObjectDetectorOutput(String className, float[] values) {
    this.className = className;
    this.values = values;
  }

  public String getClassName() {
    return className;
  }

  public float getProbability() {
    return values[0];
  }

  public float getXMin() {
    return values[1];
  }

  public float getYMin() {
    return values[2];
  }

  public float getXMax() {
    return values[3];
  }

  public float getYMax() {
    return values[4];
  }

  @Override
  public String toString() {
    return "%s %s at (%s, %s) to (%s, %s)"
        .formatted(className, getProbability(), getXMin(), getYMin(), getXMax(), getYMax());
  }
}
