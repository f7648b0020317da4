// Package picture makes an image small enough to hand to a model.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	_ "image/gif" // registers the decoder
	"image/jpeg"
	"image/png"

	_ "golang.org/x/image/webp" // registers the decoder
)

const (
	// MaxFileBytes is the largest file worth fetching.
	MaxFileBytes = 20 << 20

	// A small file can claim dimensions that would take gigabytes to decode.
	maxPixels = 40_000_000
	maxSide   = 30_000

	// maxBytes is 500,000 characters once it is in base64.
	maxBytes  = 375_000
	shownSide = 2048
)

// The reasons for which a file cannot be shown.
var (
	ErrFormat      = errors.New("it is not a PNG, JPEG, GIF or WebP image")
	ErrDimensions  = errors.New("its dimensions are out of range")
	ErrUndecodable = errors.New("it cannot be decoded")
)

// Picture is an encoded image.
type Picture struct {
	Data                          []byte
	MIMEType                      string
	Width, Height                 int
	OriginalWidth, OriginalHeight int
}

// Downscale returns a PNG, JPEG, GIF or WebP file as it is if it is small enough, and otherwise scaled down.
func Downscale(file []byte) (Picture, error) {
	config, format, err := image.DecodeConfig(bytes.NewReader(file))
	if err != nil {
		return Picture{}, ErrFormat
	}
	w, h := config.Width, config.Height
	if min(w, h) < 1 || max(w, h) > maxSide || w*h > maxPixels {
		return Picture{}, fmt.Errorf("%w: they are %d×%d, and the limit is %d megapixels and %d a side", ErrDimensions, w, h, maxPixels/1_000_000, maxSide)
	}
	picture := Picture{Data: file, MIMEType: "image/" + format, Width: w, Height: h, OriginalWidth: w, OriginalHeight: h}
	decoded, _, err := image.Decode(bytes.NewReader(file))
	if err != nil {
		return Picture{}, fmt.Errorf("%w (%w)", ErrUndecodable, err)
	}

	for side := min(max(w, h), shownSide); len(picture.Data) > maxBytes || max(picture.Width, picture.Height) > shownSide; side = side * 3 / 4 {
		picture.Width, picture.Height = max(w*side/max(w, h), 1), max(h*side/max(w, h), 1)
		decoded = shrink(decoded, picture.Width, picture.Height)
		if picture.Data, picture.MIMEType, err = encode(decoded, format != "jpeg"); err != nil {
			return Picture{}, fmt.Errorf("encoding the scaled image: %w", err)
		}
	}
	return picture, nil
}

// encode prefers PNG, which keeps the text in a screenshot sharp.
func encode(img image.Image, tryPNG bool) ([]byte, string, error) {
	var out bytes.Buffer
	if tryPNG {
		if err := png.Encode(&out, img); err != nil || out.Len() <= maxBytes {
			return out.Bytes(), "image/png", err
		}
		out.Reset()
	}
	err := jpeg.Encode(&out, img, &jpeg.Options{Quality: 80})
	return out.Bytes(), "image/jpeg", err
}

// shrink averages src, laid over white, down to w by h. It works a row at a time: the kernel scalers in x/image
// need 32 bytes for each source row and output column, which is hundreds of megabytes for a large photograph.
func shrink(src image.Image, w, h int) *image.RGBA {
	bounds := src.Bounds()
	w, h = min(w, bounds.Dx()), min(h, bounds.Dy())
	dst := image.NewRGBA(image.Rect(0, 0, w, h))
	row := image.NewRGBA(image.Rect(0, 0, bounds.Dx(), 1))
	sums := make([]struct{ r, g, b, n int }, w)
	for y := range h {
		clear(sums)
		for srcY := y * bounds.Dy() / h; srcY < (y+1)*bounds.Dy()/h; srcY++ {
			draw.Draw(row, row.Rect, src, bounds.Min.Add(image.Pt(0, srcY)), draw.Src)
			for x := range bounds.Dx() {
				pixel, sum := row.Pix[4*x:4*x+4], &sums[x*w/bounds.Dx()]
				white := 255 - int(pixel[3])
				sum.r, sum.g, sum.b, sum.n = sum.r+int(pixel[0])+white, sum.g+int(pixel[1])+white, sum.b+int(pixel[2])+white, sum.n+1
			}
		}
		for x, sum := range sums {
			dst.SetRGBA(x, y, color.RGBA{R: uint8(sum.r / sum.n), G: uint8(sum.g / sum.n), B: uint8(sum.b / sum.n), A: 255})
		}
	}
	return dst
}
