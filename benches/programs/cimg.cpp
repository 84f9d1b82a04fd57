// Image filters of CImg, whose regions are in member functions and behind `if` clauses.
#define cimg_display 0
#include "checksum.h"
#include <CImg.h>

int main() {
  using Image = cimg_library::CImg<float>;
  // Mode 1 runs every region in parallel, whatever the size of the image.
  cimg_library::cimg::openmp_mode(1);
  Image image(256, 256, 1, 3);
  for (unsigned i = 0; i < image.size(); i++) image[i] = i * 7919 % 256;
  for (int round = 0; round < 10; round++) {
    Image edges = image.get_laplacian();
    edges.abs().cut(0, 64);
    edges *= 0.5f;
    image += edges;
    image.deriche(1.5f, 0, 'x').deriche(1.5f, 0, 'y');
    image -= 3.0f;
    image.sqr().sqrt();
  }
  print_checksum("image", image.data(), image.size());
}
