# Your own photos, in data/.
data: {name: own, images: data}
