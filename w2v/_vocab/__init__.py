"""Private: from word counts to a vocabulary, its subsampling, its noise and its Huffman tree."""
