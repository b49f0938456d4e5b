cmake_minimum_required(VERSION 4.4)
find_package(ASC REQUIRED)
project(add LANGUAGES ASC)

set(CMAKE_ASC_ARCHITECTURES dav-3510 CACHE STRING "dav-3510 for the 950, or dav-2201 for the 910B")
add_executable(add add.asc)
target_compile_options(add PRIVATE --npu-arch=${CMAKE_ASC_ARCHITECTURES})
