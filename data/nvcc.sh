#!/bin/sh
# gpuwhy's nvcc. It passes on to the real one, with this directory's headers and host compiler.
# gpuwhy writes the values of `real` and `home` in place of the next line.
real='' home=''
PATH=$home/bin:$PATH
[ -n "${GPUWHY_BUILD_FOR:-}" ] || exec "$real" "$@" "-I$home/include"

# Many packages name every GPU that they know. These are cut down to the ones wanted, such as "80 89".
# Code for one model alone, as sm_90a is, cannot be compiled for another, and is left as it is.
has_plain=
waiting=
for word; do
  case $waiting$word in
    -gencode | --generate-code | -arch | --gpu-architecture) waiting=$word= && continue ;;
    -gencode=*[0-9][af],* | --generate-code=*[0-9][af],* | -arch=*[0-9][af] | --gpu-architecture=*[0-9][af]) ;;
    -gencode=* | --generate-code=* | -arch=* | --gpu-architecture=*) has_plain=1 ;;
  esac
  waiting=
done
[ -n "$has_plain" ] || exec "$real" "$@" "-I$home/include"

served=
for word; do
  shift
  word=$waiting$word
  waiting=
  case $word in
    -gencode | --generate-code | -arch | --gpu-architecture | -code | --gpu-code) waiting=$word= ;;
    -gencode=* | --generate-code=* | -arch=* | --gpu-architecture=* | -code=* | --gpu-code=*)
      for number in $GPUWHY_BUILD_FOR; do
        case $word in *=compute_"$number"[af],*) set -- "$@" "$word" && served="$served $number" ;; esac
      done
      ;;
    *) set -- "$@" "$word" ;;
  esac
done
for number in $GPUWHY_BUILD_FOR; do
  case "$served " in
    *" $number "*) ;;
    *) set -- "$@" "-gencode=arch=compute_$number,code=sm_$number" ;;
  esac
done
exec "$real" "$@" "-I$home/include"
