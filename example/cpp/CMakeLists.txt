# A project of its own, against the installed library. docs/cpp.md has the commands.
cmake_minimum_required(VERSION 3.20)
project(mxnet_examples LANGUAGES CXX)

find_package(mxnet 1.9 REQUIRED)

# The training API needs C++17, which the target asks for by itself.
foreach(name train_fashion_mnist train_alexnet)
  add_executable(${name} ${name}.cc)
  target_link_libraries(${name} PRIVATE mxnet::mxnet)
endforeach()

add_executable(predict predict.cc)
target_compile_features(predict PRIVATE cxx_std_20)
target_link_libraries(predict PRIVATE mxnet::mxnet)

find_package(OpenCV QUIET COMPONENTS core imgcodecs imgproc)
if(OpenCV_FOUND)
  add_executable(classify_image classify_image.cc)
  target_compile_features(classify_image PRIVATE cxx_std_20)
  target_link_libraries(classify_image PRIVATE
    mxnet::mxnet opencv_core opencv_imgcodecs opencv_imgproc)
else()
  message(WARNING "OpenCV was not found, so classify_image is not built")
endif()
