"""Other tools' formats: XMLBIF, Hugin, GeNIe, Netica and DSC, and what their modules share."""
