cmake_minimum_required(VERSION 3.22.1)
project(squeezedet C)

add_library(squeezedet SHARED kernels.c)
# Optimised in debug builds too, which would otherwise be far too slow for a camera.
target_compile_options(squeezedet PRIVATE -O2 -fwrapv -fvisibility=hidden)
target_link_options(squeezedet PRIVATE -Wl,-z,max-page-size=16384,-z,common-page-size=16384)
