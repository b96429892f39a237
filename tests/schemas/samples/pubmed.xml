<?xml version="1.0" encoding="UTF-8"?>
<PubmedArticleSet>
<PubmedArticle><MedlineCitation><PMID>101</PMID><Article>
<Journal><JournalIssue><PubDate><Year>2021</Year><Month>Mar</Month><Day>24</Day></PubDate></JournalIssue><Title>Journal of Mail</Title></Journal>
<ArticleTitle><i>Naïve</i> Bayes for spam filtering</ArticleTitle>
<Abstract><AbstractText Label="AIM">We filter e-mail.</AbstractText><AbstractText>It works.</AbstractText><CopyrightInformation>Cloud Press</CopyrightInformation></Abstract>
<AuthorList><Author><LastName>Müller</LastName><ForeName>Jörg</ForeName></Author></AuthorList></Article>
<MeshHeadingList><MeshHeading><DescriptorName>Electronic Mail</DescriptorName></MeshHeading></MeshHeadingList>
<KeywordList><Keyword>spam</Keyword></KeywordList></MedlineCitation>
<PubmedData><ArticleIdList><ArticleId IdType="doi">10.5555/Mail.1</ArticleId></ArticleIdList></PubmedData></PubmedArticle>
<PubmedBookArticle><BookDocument><PMID>102</PMID><Book><BookTitle>Routing in sensor networks</BookTitle></Book></BookDocument></PubmedBookArticle>
<DeleteCitation><PMID>103</PMID></DeleteCitation>
</PubmedArticleSet>
