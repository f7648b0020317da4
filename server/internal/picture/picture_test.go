package picture_test

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"testing"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/picture"
)

func encodePNG(t *testing.T, img image.Image) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := png.Encode(&file, img); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// downscale also checks that the result describes its own data.
func downscale(t *testing.T, file []byte) (picture.Picture, image.Image) {
	t.Helper()
	got, err := picture.Downscale(file)
	if err != nil {
		t.Fatal(err)
	}
	shown, format, err := image.Decode(bytes.NewReader(got.Data))
	if err != nil {
		t.Fatal(err)
	}
	if size := shown.Bounds().Size(); got.MIMEType != "image/"+format || size != image.Pt(got.Width, got.Height) {
		t.Errorf("a %s of %v is described as %s, %d×%d", format, size, got.MIMEType, got.Width, got.Height)
	}
	return got, shown
}

func TestASmallImageIsUnchanged(t *testing.T) {
	file := encodePNG(t, image.NewGray(image.Rect(0, 0, 30, 20)))
	if got, _ := downscale(t, file); !bytes.Equal(got.Data, file) {
		t.Error("the bytes changed")
	}
}

func TestAWideImageKeepsItsShapeAndIsLaidOverWhite(t *testing.T) {
	got, shown := downscale(t, encodePNG(t, image.NewNRGBA(image.Rect(0, 0, 4096, 8))))
	if got.MIMEType != "image/png" || got.Width != 2048 || got.Height != 4 || got.OriginalWidth != 4096 || got.OriginalHeight != 8 {
		t.Errorf("got %s, %d×%d from %d×%d", got.MIMEType, got.Width, got.Height, got.OriginalWidth, got.OriginalHeight)
	}
	if pixel := color.RGBAModel.Convert(shown.At(0, 0)); pixel != (color.RGBA{R: 255, G: 255, B: 255, A: 255}) {
		t.Errorf("a transparent pixel became %v", pixel)
	}
}

func TestNoiseBecomesAJPEGThatFits(t *testing.T) {
	noise, random := image.NewRGBA(image.Rect(0, 0, 500, 500)), rand.New(rand.NewPCG(1, 2))
	for i := range 500 * 500 {
		noise.SetRGBA(i%500, i/500, color.RGBA{R: uint8(random.UintN(256)), G: uint8(random.UintN(256)), B: uint8(random.UintN(256)), A: 255})
	}
	if got, _ := downscale(t, encodePNG(t, noise)); got.MIMEType != "image/jpeg" || len(got.Data) > 375_000 {
		t.Errorf("got %s of %d bytes", got.MIMEType, len(got.Data))
	}
}

func TestFilesThatCannotBeShown(t *testing.T) {
	for file, want := range map[string]error{
		"<svg/>":                             picture.ErrFormat,
		"GIF89a\xff\xff\xff\xff\x00\x00\x00": picture.ErrDimensions,
		string(encodePNG(t, image.NewGray(image.Rect(0, 0, 30, 20)))[:50]): picture.ErrUndecodable,
	} {
		if _, err := picture.Downscale([]byte(file)); !errors.Is(err, want) {
			t.Errorf("%q gave %v, want %v", file, err, want)
		}
	}
}
